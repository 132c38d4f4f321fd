import type { Provider } from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import { EventLog } from '@threadlog/event-log';
import { deriveId, RefusalError } from '@threadlog/events';
import { Missions } from '@threadlog/missions';
import { CommandHandler } from '../runtime/command-handler';

export const missionsProvider: Provider = {
  provide: Missions,
  inject: [EventLog, ModuleRef],
  useFactory: (log: EventLog, modules: ModuleRef) =>
    new Missions(log, 'engine', async (goal, idempotencyKey) => {
      const messageId = deriveId(goal.conversationId, 'firing', idempotencyKey);
      // Looked up late: the handler runs the tools that fire missions.
      const reply = await modules.get(CommandHandler).handle({ type: 'SendMessage', messageId, ...goal });
      if (!('refused' in reply)) return messageId;
      throw reply.refused === 'unavailable'
        ? new Error(reply.message)
        : new RefusalError('conflict', reply.message);
    }),
};
