import { randomUUID } from 'node:crypto';
import { Controller } from '@nestjs/common';
import { NatsLog } from '@threadlog/log-nats';
import type { Caller } from '@threadlog/events';
import { Missions } from '@threadlog/runtime/missions';
import { randomIds, systemClock } from '@threadlog/log';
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
    log: NatsLog,
    messages: Messages,
  ) {
    this.missions = new Missions(
      { log, clock: systemClock, ids: randomIds },
      'gateway',
      async ({ caller, ...goal }, idempotencyKey) => {
        return (await messages.send(caller, { ...goal, idempotencyKey })).messageId;
      },
    );
  }

  @Route('POST /api/missions', 'Create a mission', {
    takes: 'CreateMissionDto',
    gives: 'Mission',
    status: 201,
    header,
  })
  async create({ caller, fields, idempotencyKey }: Input<'CreateMissionDto'>) {
    this.rateLimit.take(caller, 'conversation');
    await this.checkAgent(caller, fields.agent);
    return this.missions.create(caller, fields, idempotencyKey || undefined);
  }

  @Route('GET /api/missions', "The caller's missions, oldest first", {
    takes: 'PageQuery',
    gives: 'Missions',
  })
  async list({ caller, fields }: Input<'PageQuery'>) {
    const missions = await this.missions.list(caller);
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
    return this.missions.get(caller, id);
  }

  @Route('PATCH /api/missions/:id', 'Edit a mission', { takes: 'EditMissionDto', gives: 'Mission' })
  async edit({ caller, id, fields }: Input<'EditMissionDto'>) {
    this.rateLimit.take(caller, 'conversation');
    const mission = await this.missions.get(caller, id);
    if (fields.agent !== undefined) await this.checkAgent(caller, fields.agent ?? undefined);
    return this.missions.edit(mission, fields, caller);
  }

  @Route('POST /api/missions/:id/pause', 'Keep a mission from firing until it is resumed', {
    gives: 'Mission',
  })
  async pause({ caller, id }: Input) {
    return this.missions.pause(await this.missions.get(caller, id));
  }

  @Route('POST /api/missions/:id/resume', 'Let a paused mission fire again', { gives: 'Mission' })
  async resume({ caller, id }: Input) {
    return this.missions.resume(await this.missions.get(caller, id), caller);
  }

  @Route('POST /api/missions/:id/fire', "Send a mission's goal now", { gives: 'Fired', status: 202, header })
  async fire({ caller, id, idempotencyKey }: Input) {
    this.rateLimit.take(caller, 'firing');
    const mission = await this.missions.renewClaims(await this.missions.get(caller, id), caller);
    const message_id = await this.missions.fire({ mission, endUser: caller.endUser }, idempotencyKey);
    return { message_id, thread_id: mission.thread_id, status: 'accepted' as const };
  }

  @Route('POST /api/missions/:id/complete', 'End a mission for good', { gives: 'Mission' })
  async complete({ caller, id }: Input) {
    return this.missions.complete(await this.missions.get(caller, id));
  }

  /** The default agent exists, but an end user may not be admitted to it. */
  private async checkAgent(caller: Caller, agent: string | undefined): Promise<void> {
    if (agent !== undefined || caller.endUser)
      await this.engines.send({ type: 'CheckAgent', conversationId: randomUUID(), caller, agent });
  }
}
