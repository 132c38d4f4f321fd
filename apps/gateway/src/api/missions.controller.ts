import { randomUUID } from 'node:crypto';
import { Controller } from '@nestjs/common';
import { EventLog } from '@threadlog/event-log';
import { Missions } from '@threadlog/missions';
import { RateLimit } from '../auth/rate-limit';
import { Engines } from '../conversations/engines';
import { Messages } from '../conversations/messages';
import { listing } from '../http/paging';
import type { Keyset } from '../http/paging';
import { Route } from '../http/route';
import type { Input } from '../http/route';

const header = 'idempotency-key';

@Controller()
export class MissionsController {
  private readonly missions: Missions;

  constructor(
    private readonly engines: Engines,
    private readonly rateLimit: RateLimit,
    log: EventLog,
    messages: Messages,
  ) {
    this.missions = new Missions(log, 'gateway', async ({ caller, ...goal }, idempotencyKey) => {
      return (await messages.send(caller, { ...goal, idempotencyKey })).messageId;
    });
  }

  @Route('POST /api/missions', 'Create a mission', {
    takes: 'CreateMissionDto',
    gives: 'Mission',
    status: 201,
    header,
  })
  async create({ caller, fields, idempotencyKey }: Input<'CreateMissionDto'>) {
    this.rateLimit.take(caller, 'conversation');
    const { agent } = fields;
    if (agent !== undefined)
      await this.engines.send({ type: 'CheckAgent', conversationId: randomUUID(), caller, agent });
    return this.missions.create(caller.userId, fields, idempotencyKey || undefined);
  }

  @Route('GET /api/missions', "The caller's missions, oldest first", {
    takes: 'PageQuery',
    gives: 'Missions',
  })
  async list({ caller, fields }: Input<'PageQuery'>) {
    const missions = await this.missions.list(caller.userId);
    const find = ({ after, limit }: { after?: Keyset; limit: number }) => {
      const later = missions.filter(
        ({ created_at, id }) => !after || created_at + id > after.time + after.id,
      );
      return Promise.resolve(later.slice(0, limit));
    };
    return listing(fields, find, (mission) => mission);
  }

  @Route('GET /api/missions/:id', 'Get a mission', { gives: 'Mission' })
  get({ caller, id }: Input) {
    return this.missions.get(caller.userId, id);
  }

  @Route('POST /api/missions/:id/fire', "Send a mission's goal now", { gives: 'Fired', status: 202, header })
  async fire({ caller, id, idempotencyKey }: Input) {
    this.rateLimit.take(caller, 'firing');
    const mission = await this.missions.get(caller.userId, id);
    const message_id = await this.missions.fire(mission, idempotencyKey);
    return { message_id, thread_id: mission.thread_id, status: 'accepted' as const };
  }

  @Route('POST /api/missions/:id/complete', 'End a mission for good', { gives: 'Mission' })
  async complete({ caller, id }: Input) {
    return this.missions.complete(await this.missions.get(caller.userId, id));
  }
}
