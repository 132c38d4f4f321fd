import { isDeepStrictEqual } from 'node:util';
import { filterAsync } from 'es-toolkit/array';
import { appendAsNeeded, isTombstone, OpenTurns, START, unlessDamaged } from '@threadlog/log';
import type { Clock, Ids, Log } from '@threadlog/log';
import { deriveId, isUuid, personKey, personOf, RefusalError } from '@threadlog/events';
import type { Caller, Person, SendMessage } from '@threadlog/events';
import { completed, edited, extendChain, newMission, paused, resumed } from './mission';
import type { Mission, MissionEdit, MissionRequest } from './mission';
import { MissionStore, ownerOfMission } from './mission-store';
import type { Kept } from './mission-store';

/** Sends a mission's goal, once for each key, and returns the message's id. */
export type SendGoal = (
  goal: Omit<SendMessage, 'type' | 'messageId'>,
  idempotencyKey: string,
) => Promise<string>;

type Outline = Pick<Mission, 'id' | 'thread_id' | 'user_id' | 'tenant'>;

const MAX_ACTIVE = 100;
const PATIENCE = { patienceMs: 8000 };

const notFound = () => new RefusalError('not_found', 'Mission not found.');

/** Each mission has a conversation of its own, and is gone once that is erased, or hidden by its owner. */
export class Missions {
  readonly store: MissionStore;

  constructor(
    private readonly ports: { log: Log; clock: Clock; ids: Ids },
    private readonly source: 'engine' | 'gateway',
    private readonly send: SendGoal,
  ) {
    this.store = new MissionStore(ports.log);
  }

  async create(caller: Caller, request: MissionRequest, idempotencyKey?: string): Promise<Mission> {
    const id =
      idempotencyKey === undefined
        ? this.ports.ids.uuid()
        : deriveId('mission', personKey(caller), idempotencyKey);
    const mission = newMission(id, caller, request, this.now());
    const others = (await this.store.outlines(caller)).filter(
      (other) => other.id !== id && other.status !== 'completed',
    );
    if (others.length >= MAX_ACTIVE && (await this.remaining(others)).length >= MAX_ACTIVE) {
      throw new RefusalError(
        'conflict',
        `A user may have ${MAX_ACTIVE} active missions. Complete one first.`,
      );
    }
    const draft = { type: 'ConversationStarted', data: { thread_type: 'mission' } } as const;
    const start = {
      conversationId: mission.thread_id,
      ...personOf(caller),
      after: START,
      draft,
      source: this.source,
    };
    const isRepeat = (await this.ports.log.append({ ...start, ...PATIENCE })) === 'conflict';
    if (isRepeat && (await this.isGone(mission))) throw notFound();
    const stored = (await this.store.add({ mission, endUser: caller.endUser }))?.mission;
    if (!stored) throw notFound();
    if (stored.goal !== mission.goal || stored.cron !== mission.cron) {
      throw new RefusalError('conflict', 'Idempotency-Key was already used for another mission.');
    }
    return stored;
  }

  /** Oldest first. */
  async list(person: Person): Promise<Mission[]> {
    const missions = await this.remaining((await this.store.all(person)).map(({ mission }) => mission));
    return missions.sort((a, b) => (a.created_at + a.id < b.created_at + b.id ? -1 : 1));
  }

  async get(person: Person, id: string): Promise<Mission> {
    return (await this.getKept(person, id)).mission;
  }

  async getKept(person: Person, id: string): Promise<Kept> {
    const kept = isUuid(id) ? await this.store.get(person, id) : undefined;
    if (kept && (await this.remaining([kept.mission])).length > 0) return kept;
    throw notFound();
  }

  /**
   * Sends the goal with these claims, and returns the message's id.
   * `firedFrom` has the missions whose firings led to the turn that fires this one.
   */
  async fire(
    { mission, endUser }: Kept,
    idempotencyKey: string = this.ports.ids.uuid(),
    firedFrom: readonly string[] = [],
  ): Promise<string> {
    if (mission.status !== 'active') throw new RefusalError('conflict', `The mission is ${mission.status}.`);
    const { thread_id: conversationId, goal: content } = mission;
    const caller = { ...ownerOfMission(mission), admin: false, endUser };
    const grant = { agent: mission.agent ?? undefined, tools: mission.tools ?? undefined };
    const last_message_id = await this.send(
      { conversationId, caller, content, ...grant, missionChain: extendChain(firedFrom, mission) },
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
    return this.changeAs(caller, mission, (current) => edited(current, edit, this.now()));
  }

  resume(mission: Mission, caller: Caller): Promise<Mission> {
    return this.changeAs(caller, mission, (current) => resumed(current, this.now()));
  }

  /** For a caller who fires it by hand, and so shows what their claims are now. */
  renewClaims(mission: Mission, caller: Caller): Promise<Mission> {
    return this.changeAs(caller, mission, (current) => current);
  }

  pause(mission: Mission): Promise<Mission> {
    return this.stop(mission, paused);
  }

  complete(mission: Mission): Promise<Mission> {
    return this.stop(mission, completed);
  }

  private async stop(mission: Mission, change: (current: Mission) => Mission): Promise<Mission> {
    const stopped = await this.change(mission, change);
    await this.withdrawFirings(mission);
    return stopped;
  }

  /** From now on its ticks run with the caller's claims, so that nobody's goal runs with rights that they have lost. */
  private async changeAs({ endUser }: Caller, mission: Mission, change: (current: Mission) => Mission) {
    let hadOtherClaims = false;
    const changed = await this.update(mission, (current) => {
      hadOtherClaims = !isDeepStrictEqual(current.endUser, endUser);
      return { mission: change(current.mission), endUser };
    });
    if (hadOtherClaims) await this.withdrawFirings(mission);
    return changed;
  }

  /** Takes back those that still wait for their turn. It needs no engine. */
  private async withdrawFirings({ thread_id: conversationId, user_id }: Mission): Promise<void> {
    await appendAsNeeded(this.ports.log, { conversationId, source: this.source, ...PATIENCE }, (events) => {
      const firing = OpenTurns.in(events).findLast(({ isFiring, isQueued }) => isFiring && isQueued);
      return firing && { type: 'MessageWithdrawn', turnid: firing.id, data: { withdrawn_by: user_id } };
    }).catch(unlessDamaged);
  }

  /** `changes` is asked again whenever another writer was first. */
  change(mission: Mission, changes: (current: Mission) => Partial<Mission>): Promise<Mission> {
    return this.update(mission, (kept) => ({
      ...kept,
      mission: { ...kept.mission, ...changes(kept.mission) },
    }));
  }

  private async update(mission: Mission, change: (current: Kept) => Kept): Promise<Mission> {
    const changed = await this.store.update(ownerOfMission(mission), mission.id, change);
    if (!changed) throw notFound();
    return changed.mission;
  }

  /** Deletes the others. */
  private remaining<One extends Outline>(missions: One[]): Promise<One[]> {
    return filterAsync(missions, async (mission) => {
      const isGone = await this.isGone(mission);
      // A full log refuses even this, and the mission is gone all the same.
      if (isGone) await this.store.delete(ownerOfMission(mission), mission.id).catch(() => {});
      return !isGone;
    });
  }

  private now(): Date {
    return new Date(this.ports.clock.now());
  }

  private async isGone({ thread_id }: Outline): Promise<boolean> {
    const head = await this.ports.log.head(thread_id, PATIENCE);
    return head !== undefined && (isTombstone(head) || head.event.hidden === true);
  }
}
