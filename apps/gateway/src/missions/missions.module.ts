import { Module } from '@nestjs/common';
import { EventLog } from '@threadlog/event-log';
import { Missions } from '@threadlog/missions';
import { Messages } from '../conversations/messages';
import { MissionsController } from './missions.controller';

function createMissions(log: EventLog, messages: Messages): Missions {
  return new Missions(
    log,
    'gateway',
    async ({ user_id, thread_id, goal, agent, tools }, idempotencyKey, missionChain) => {
      const sent = await messages.send(
        { userId: user_id, admin: false },
        {
          conversationId: thread_id,
          content: goal,
          agent: agent ?? undefined,
          tools: tools ?? undefined,
          idempotencyKey,
          missionChain,
        },
      );
      return sent.messageId;
    },
  );
}

@Module({
  controllers: [MissionsController],
  providers: [{ provide: Missions, inject: [EventLog, Messages], useFactory: createMissions }],
})
export class MissionsModule {}
