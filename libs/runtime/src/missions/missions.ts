import { isDeepStrictEqual } from 'node:util';
import { mapAsync } from 'es-toolkit/array';
import { appendAsNeeded, isTombstone, Lines, OpenTurns, START, unlessDamaged } from '@threadlog/log';
import type { Allowances, Clock, Ids, Log } from '@threadlog/log';
import {
  deriveId,
  EVENT_BYTES,
  isUuid,
  OverLimitError,
  ownerOf,
  personKey,
  personOf,
  RefusalError,
} from '@threadlog/events';
import type { Caller, Person, SendMessage } from '@threadlog/events';
import {
  completed,
  edited,
  extendChain,
  newMission,
  nextTick,
  notBefore,
  oldestFirst,
  paused,
  refuseIfDense,
  resumed,
} from './mission';
import type { Mission, MissionEdit, MissionRequest } from './mission';
import { MissionStore, ownerOfMission, textBytesOf } from './mission-store';
import type { Kept, Outline } from './mission-store';
import { Places } from './places';

/** Sends a mission's goal, once for each key, and returns the message's id. */
export type SendGoal = (
  goal: Omit<SendMessage, 'type' | 'messageId'>,
  idempotencyKey: string,
) => Promise<string>;

const AT_ONCE = { concurrency: 16 };
const PATIENCE = { patienceMs: 8000 };

const notFound = () => new RefusalError('not_found', 'Mission not found.');

/** Each mission has a conversation of its own, and is gone once that is erased, or hidden by its owner. */
export class Missions {
  readonly store: MissionStore;
  private readonly places: Places;
  // By person. A creation reads all their missions, and a withdrawal a whole conversation.
  private readonly creations = new Lines();
  private readonly withdrawals = new Lines();
  // By mission.
  private readonly updates = new Lines();
  private readonly chainedFirings = new Lines();

  constructor(
    private readonly ports: { log: Log; clock: Clock; ids: Ids } & Allowances,
    private readonly source: 'engine' | 'gateway',
    private readonly send: SendGoal,
  ) {
    this.store = new MissionStore(ports.log);
    this.places = new Places(ports, this.store, (person, id) => this.remains(person, id));
  }

  async create(caller: Caller, request: MissionRequest, idempotencyKey?: string): Promise<Mission> {
    const id =
      idempotencyKey === undefined
        ? this.ports.ids.uuid()
        : deriveId('mission', personKey(caller), idempotencyKey);
    this.ports.rates.take(caller, 'conversation', id);
    const mission = newMission(id, caller, request, this.now());
    this.checkSchedule(caller, mission);
    const stored = await this.creations.run(personKey(caller), () => this.add(caller, mission));
    if (stored.goal !== mission.goal || stored.cron !== mission.cron) {
      throw new RefusalError('conflict', 'Idempotency-Key was already used for another mission.');
    }
    return stored;
  }

  /** Oldest first. */
  async list(person: Person): Promise<Mission[]> {
    const missions = await mapAsync(await this.outlines(person), ({ id }) => this.find(person, id), AT_ONCE);
    return missions.flatMap((kept) => kept?.mission ?? []);
  }

  /** As `list`, for a caller who may stop early. A mission's texts are read when its turn comes. */
  async *listAfter(person: Person, after?: Pick<Mission, 'created_at' | 'id'>): AsyncGenerator<Mission> {
    for (const outline of await this.outlines(person)) {
      const isLater = !after || oldestFirst(after, outline) < 0;
      const kept = isLater && (await this.find(person, outline.id));
      if (kept) yield kept.mission;
    }
  }

  /** For an admin. Each comes with its place in the list, after which a later call can go on. */
  async *ofEveryone(
    { userId, tenant }: Partial<Person>,
    after = '',
  ): AsyncGenerator<{ mission: Mission; place: string }> {
    const onePerson = userId !== undefined && tenant !== undefined ? { userId, tenant } : undefined;
    for await (const { key, outline } of this.store.outlinesAfter(after, onePerson)) {
      const isWanted =
        (userId ?? outline.user_id) === outline.user_id && (tenant ?? outline.tenant) === outline.tenant;
      const kept = isWanted && (await this.find(ownerOfMission(outline), outline.id));
      if (kept) yield { mission: kept.mission, place: key };
    }
  }

  /** As `get`, but an admin gets anyone's. */
  async getVisible(caller: Caller, id: string): Promise<Mission> {
    const head = caller.admin ? await this.ports.log.head(id, PATIENCE) : undefined;
    return this.get(head ? ownerOf(head.event) : caller, id);
  }

  async get(person: Person, id: string): Promise<Mission> {
    return (await this.getKept(person, id)).mission;
  }

  async getKept(person: Person, id: string): Promise<Kept> {
    const kept = await this.find(person, id);
    if (kept) return kept;
    throw notFound();
  }

  /**
   * Sends the goal with these claims, and returns the message's id.
   * `firedFrom` has the missions whose firings led to the turn that fires this one.
   */
  async fire(
    kept: Kept,
    idempotencyKey: string = this.ports.ids.uuid(),
    firedFrom: readonly string[] = [],
  ): Promise<string> {
    const { mission, endUser } = kept;
    const missionChain = extendChain(firedFrom, mission);
    if (!endUser || firedFrom.length === 0) return this.sendGoal(kept, idempotencyKey, missionChain);
    // Nobody is there to ask for it, as with a tick. Missions that each fire many others would multiply.
    return this.chainedFirings.run(mission.id, async () => {
      this.refuseIfJustFired(await this.get(ownerOfMission(mission), mission.id));
      return this.sendGoal(kept, idempotencyKey, missionChain);
    });
  }

  /** Moves on from the tick that `mission` had next, which was handled at `time`. */
  async noteTick(mission: Mission, time: number, last_error: string | null): Promise<void> {
    // Ticks are looked for each second, so a fraction would put every later one off by a second more.
    const tickedAt = time - (time % 1000);
    await this.update(mission, (current) => {
      if (current.mission.next_fire_at === mission.next_fire_at) {
        const next_fire_at = nextTick(current.mission, this.now());
        return { ...current, tickedAt, mission: { ...current.mission, next_fire_at, last_error } };
      }
      // Either another engine has noted it, or the schedule has changed meanwhile.
      const isNoted = (current.tickedAt ?? 0) >= Date.parse(mission.next_fire_at ?? '');
      return isNoted ? current : { ...current, tickedAt };
    });
  }

  private refuseIfJustFired({ last_fired_at }: Mission): void {
    const { tickGapSeconds } = this.ports.limits;
    const waitMs = Date.parse(last_fired_at ?? '') + tickGapSeconds * 1000 - this.ports.clock.now();
    const limit = `one firing by other missions in ${tickGapSeconds} s (THREADLOG_TICK_GAP_SECONDS)`;
    if (waitMs > 0) throw new OverLimitError(limit, waitMs);
  }

  private async sendGoal({ mission, endUser }: Kept, idempotencyKey: string, missionChain: string[]) {
    if (mission.status !== 'active') throw new RefusalError('conflict', `The mission is ${mission.status}.`);
    const { thread_id: conversationId, goal: content } = mission;
    const caller = { ...ownerOfMission(mission), admin: false, endUser };
    const grant = { agent: mission.agent ?? undefined, tools: mission.tools ?? undefined };
    const last_message_id = await this.send(
      { conversationId, caller, content, ...grant, missionChain },
      idempotencyKey,
    );
    const fired = { last_message_id, last_fired_at: this.now().toISOString(), last_error: null };
    const { status } = await this.change(mission, (current) =>
      current.last_message_id === last_message_id ? {} : fired,
    );
    // Whoever stopped it meanwhile may have looked for its firings before this one was there.
    if (status !== 'active') await this.withdrawFirings(mission);
    return last_message_id;
  }

  edit(mission: Mission, edit: MissionEdit, caller: Caller): Promise<Mission> {
    return this.changeAs(caller, mission, (current) => {
      const changed = edited(current, edit, this.now());
      if (changed.cron !== current.cron) this.checkSchedule(caller, changed);
      return changed;
    });
  }

  resume(mission: Mission, caller: Caller): Promise<Mission> {
    return this.changeAs(caller, mission, (current) => resumed(current, this.now()));
  }

  /** For a caller who fires it by hand, and so shows what their claims are now. */
  renewClaims(mission: Mission, caller: Caller): Promise<Mission> {
    return this.changeAs(caller, mission, (current) => current);
  }

  pause(mission: Mission, { userId }: Person): Promise<Mission> {
    return this.stop(mission, paused, userId);
  }

  complete(mission: Mission): Promise<Mission> {
    return this.stop(mission, completed);
  }

  private checkSchedule({ endUser }: Caller, mission: Mission): void {
    if (endUser) refuseIfDense(mission, this.ports.limits.tickGapSeconds, this.now());
  }

  /** Gives the mission that has this id now, which is an earlier one if there was any. */
  private async add(caller: Caller, mission: Mission): Promise<Mission> {
    const earlier = await this.find(caller, mission.id);
    if (earlier) return earlier.mission;
    const kept = { mission, endUser: caller.endUser };
    const bytes = textBytesOf(kept) + 2 * EVENT_BYTES;
    await this.ports.bytes.take(caller, bytes);
    await this.places.claim(caller, mission.id).catch(async (error: unknown) => {
      await this.ports.bytes.giveBack(caller, bytes);
      throw error;
    });
    const draft = { type: 'ConversationStarted', data: { thread_type: 'mission' } } as const;
    const start = {
      conversationId: mission.thread_id,
      ...personOf(caller),
      after: START,
      draft,
      source: this.source,
    };
    const isRepeat = (await this.ports.log.append({ ...start, ...PATIENCE })) === 'conflict';
    if (isRepeat && !(await this.remains(caller, mission.id))) throw notFound();
    const stored = await this.store.add(kept);
    if (!stored) throw notFound();
    return stored.mission;
  }

  private async stop(mission: Mission, change: (current: Mission) => Mission, by?: string): Promise<Mission> {
    const stopped = await this.change(mission, change);
    await this.withdrawFirings(mission, by);
    return stopped;
  }

  /** From now on its ticks run with the caller's claims, so that nobody's goal runs with rights that they have lost. */
  private async changeAs({ endUser }: Caller, mission: Mission, change: (current: Mission) => Mission) {
    let hadOtherClaims = false;
    const changed = await this.update(mission, (current) => {
      hadOtherClaims = !isDeepStrictEqual(current.endUser, endUser);
      return { ...current, mission: change(current.mission), endUser };
    });
    if (hadOtherClaims) await this.withdrawFirings(mission);
    return changed;
  }

  /** Takes back those that still wait for their turn. It needs no engine. */
  private async withdrawFirings(mission: Mission, withdrawn_by = mission.user_id): Promise<void> {
    const request = { conversationId: mission.thread_id, source: this.source, ...PATIENCE };
    const withdraw = () =>
      appendAsNeeded(this.ports.log, request, (events) => {
        const firing = OpenTurns.in(events).findLast(({ isFiring, isQueued }) => isFiring && isQueued);
        return firing && { type: 'MessageWithdrawn', turnid: firing.id, data: { withdrawn_by } };
      });
    const asker = personKey({ userId: withdrawn_by, tenant: mission.tenant });
    await this.withdrawals.run(asker, withdraw).catch(unlessDamaged);
  }

  /** `changes` is asked again whenever another writer was first. */
  private change(mission: Mission, changes: (current: Mission) => Partial<Mission>): Promise<Mission> {
    return this.update(mission, (kept) => ({
      ...kept,
      mission: { ...kept.mission, ...changes(kept.mission) },
    }));
  }

  private async update(mission: Mission, change: (current: Kept) => Kept): Promise<Mission> {
    const owner = ownerOfMission(mission);
    const payForText = (kept: Kept) => this.ports.bytes.take(owner, textBytesOf(kept) + EVENT_BYTES);
    const changed = await this.updates.run(mission.id, () =>
      this.store.update(owner, mission.id, (current) => this.spaced(change(current)), payForText),
    );
    if (!changed) throw notFound();
    return changed.mission;
  }

  /** Every change passes here, so no edit or resume brings an end user's next tick closer to their last. */
  private spaced(kept: Kept): Kept {
    const { mission, endUser, tickedAt } = kept;
    if (!endUser || tickedAt === undefined) return kept;
    return { ...kept, mission: notBefore(mission, tickedAt + this.ports.limits.tickGapSeconds * 1000) };
  }

  private async outlines(person: Person): Promise<Outline[]> {
    return (await this.store.outlines(person)).sort(oldestFirst);
  }

  private async find(person: Person, id: string): Promise<Kept | undefined> {
    const kept = isUuid(id) ? await this.store.get(person, id) : undefined;
    return kept && (await this.remains(person, id)) ? kept : undefined;
  }

  /** Deletes a mission whose conversation, which has the same id, is erased or hidden. */
  private async remains(person: Person, id: string): Promise<boolean> {
    const head = await this.ports.log.head(id, PATIENCE);
    const isGone = head !== undefined && (isTombstone(head) || head.event.hidden === true);
    // A full log refuses even this, and the mission is gone all the same.
    if (isGone) await this.store.delete(person, id).catch(() => {});
    return !isGone;
  }

  private now(): Date {
    return new Date(this.ports.clock.now());
  }
}
