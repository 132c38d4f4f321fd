import { randomUUID } from 'node:crypto';
import { BadRequestException, Controller, ForbiddenException } from '@nestjs/common';
import type { Shape } from '@threadlog/api';
import { NatsLog } from '@threadlog/log-nats';
import type { Caller } from '@threadlog/events';
import { checkGoal, isMissionKey, Missions } from '@threadlog/runtime/missions';
import { randomIds, systemClock } from '@threadlog/log';
import { RateLimit } from '../auth/rate-limit';
import { StoredBytes } from '../auth/stored-bytes';
import { Engines } from '../conversations/engines';
import { Messages } from '../conversations/messages';
import { Tables } from '../conversations/tables';
import { DEFAULT_LIMIT, readCursor, takePage, writeCursor } from '../http/paging';
import { Route } from '../http/route';
import type { Input } from '../http/route';
import { GatewaySettings } from '../settings';
import { withRuns } from './mission-runs';

const header = 'idempotency-key';

@Controller()
export class MissionsController {
  private readonly missions: Missions;

  constructor(
    private readonly engines: Engines,
    private readonly rateLimit: RateLimit,
    private readonly tables: Tables,
    log: NatsLog,
    messages: Messages,
    bytes: StoredBytes,
    settings: GatewaySettings,
  ) {
    this.missions = new Missions(
      { log, clock: systemClock, ids: randomIds, limits: settings.personLimits, rates: rateLimit, bytes },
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
    await this.checkAgent(caller, fields.agent);
    const goal = (await this.checkMission(caller, fields.agent, fields.goal)) ?? fields.goal;
    return this.missions.create(caller, { ...fields, goal }, idempotencyKey || undefined);
  }

  @Route('GET /api/missions', "The caller's missions, oldest first; for an admin who asks, anyone's", {
    takes: 'MissionsQuery',
    gives: 'Missions',
  })
  async list({ caller, fields }: Input<'MissionsQuery'>) {
    const wantsOthers = fields.everyone === true || (fields.user ?? fields.tenant) !== undefined;
    if (wantsOthers && !caller.admin)
      throw new ForbiddenException("Only an admin may list other users' missions.");
    const page = await (wantsOthers ? this.listEveryones(fields) : this.listOwn(caller, fields));
    return { ...page, items: await withRuns(this.tables, caller, page.items) };
  }

  @Route('GET /api/missions/:id', "Get a mission; an admin gets anyone's", { gives: 'Mission' })
  async get({ caller, id }: Input) {
    const stored = await this.missions.getVisible(caller, id);
    const [mission = stored] = await withRuns(this.tables, caller, [stored]);
    return mission;
  }

  @Route('PATCH /api/missions/:id', 'Edit a mission', { takes: 'EditMissionDto', gives: 'Mission' })
  async edit({ caller, id, fields }: Input<'EditMissionDto'>) {
    this.rateLimit.take(caller, 'conversation');
    const mission = await this.missions.get(caller, id);
    if (fields.agent !== undefined) await this.checkAgent(caller, fields.agent ?? undefined);
    const agent = fields.agent === undefined ? mission.agent : fields.agent;
    // A form sends the stored goal back, and the hook has seen that.
    const newGoal = fields.goal === mission.goal ? undefined : fields.goal;
    const goal = (await this.checkMission(caller, agent, newGoal, id)) ?? fields.goal;
    return this.missions.edit(mission, { ...fields, goal }, caller);
  }

  @Route(
    'POST /api/missions/:id/pause',
    "Keep a mission from firing until it is resumed; an admin may pause anyone's",
    {
      gives: 'Mission',
    },
  )
  async pause({ caller, id }: Input) {
    return this.missions.pause(await this.missions.getVisible(caller, id), caller);
  }

  @Route('POST /api/missions/:id/resume', 'Let a paused mission fire again', { gives: 'Mission' })
  async resume({ caller, id }: Input) {
    const mission = await this.missions.get(caller, id);
    await this.checkMission(caller, mission.agent);
    return this.missions.resume(mission, caller);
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

  private async listOwn(caller: Caller, { cursor, limit = DEFAULT_LIMIT }: Shape<'MissionsQuery'>) {
    const after = cursor === undefined ? undefined : readCursor(cursor);
    const later = this.missions.listAfter(caller, after && { created_at: after.time, id: after.id });
    const { items, hasMore } = await takePage(later, limit);
    const last = hasMore ? items.at(-1) : undefined;
    return { items, next_cursor: last ? writeCursor({ time: last.created_at, id: last.id }) : null };
  }

  private async listEveryones({ user, tenant, cursor, limit = DEFAULT_LIMIT }: Shape<'MissionsQuery'>) {
    if (cursor !== undefined && !isMissionKey(cursor))
      throw new BadRequestException('cursor must be the next_cursor of an earlier page');
    const { items, hasMore } = await takePage(
      this.missions.ofEveryone({ userId: user, tenant }, cursor),
      limit,
    );
    const last = hasMore ? items.at(-1) : undefined;
    return { items: items.map(({ mission }) => mission), next_cursor: last?.place ?? null };
  }

  /**
   * Gives the goal as the agent's `onMessage` leaves it, if it has one. It leaves `access` out: a user who has lost
   * that must still be able to give their mission their new claims.
   */
  private async checkMission(
    caller: Caller,
    agent?: string | null,
    goal?: string,
    conversationId: string = randomUUID(),
  ) {
    if (!caller.endUser && goal === undefined) return undefined;
    if (goal !== undefined) checkGoal(goal);
    const check = { conversationId, caller, agent: agent ?? undefined, goal };
    return (await this.engines.send({ type: 'CheckMissions', ...check })).goal;
  }

  /** The default agent exists, but an end user may not be admitted to it. */
  private async checkAgent(caller: Caller, agent: string | undefined): Promise<void> {
    if (agent !== undefined || caller.endUser)
      await this.engines.send({ type: 'CheckAgent', conversationId: randomUUID(), caller, agent });
  }
}
