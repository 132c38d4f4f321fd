import { randomUUID } from 'node:crypto';
import { filterAsync } from 'es-toolkit/array';
import { isTombstone, START, userToken } from '@threadlog/event-log';
import type { EventLog } from '@threadlog/event-log';
import { deriveId, isUuid, RefusalError } from '@threadlog/events';
import type { SendMessage } from '@threadlog/events';
import { extendChain, newMission } from './mission';
import type { Mission, MissionRequest } from './mission';

/** Sends a mission's goal, once for each key, and returns the message's id. */
export type SendGoal = (
  goal: Omit<SendMessage, 'type' | 'messageId'>,
  idempotencyKey: string,
) => Promise<string>;

const MAX_ACTIVE = 100;
const PATIENCE = { patienceMs: 8000 };

const keyOf = (userId: string, id: string) => `missions.${userToken(userId)}.${id}`;
const notFound = () => new RefusalError('not_found', 'Mission not found.');

/** Missions in KV. Each has a conversation of its own, and is gone once that is erased. */
export class Missions {
  constructor(
    private readonly log: EventLog,
    private readonly source: 'engine' | 'gateway',
    private readonly send: SendGoal,
  ) {}

  async create(userId: string, request: MissionRequest, idempotencyKey?: string): Promise<Mission> {
    const id = idempotencyKey === undefined ? randomUUID() : deriveId('mission', userId, idempotencyKey);
    const mission = newMission(id, userId, request, new Date());
    const others = (await this.stored(userId)).filter(
      (other) => other.id !== id && other.status === 'active',
    );
    if (others.length >= MAX_ACTIVE && (await this.unerased(others)).length >= MAX_ACTIVE) {
      throw new RefusalError(
        'conflict',
        `A user may have ${MAX_ACTIVE} active missions. Complete one first.`,
      );
    }
    const draft = { type: 'ConversationStarted', data: { thread_type: 'mission' } } as const;
    const start = { conversationId: mission.thread_id, userId, after: START, draft, source: this.source };
    const isRepeat = (await this.log.append({ ...start, ...PATIENCE })) === 'conflict';
    if (isRepeat && (await this.isErased(mission))) throw notFound();
    const stored = await this.log.state.putIfAbsent(keyOf(userId, id), mission);
    if (stored.goal !== mission.goal || stored.cron !== mission.cron) {
      throw new RefusalError('conflict', 'Idempotency-Key was already used for another mission.');
    }
    return stored;
  }

  /** Oldest first. */
  async list(userId: string): Promise<Mission[]> {
    const missions = await this.unerased(await this.stored(userId));
    return missions.sort((a, b) => (a.created_at + a.id < b.created_at + b.id ? -1 : 1));
  }

  async get(userId: string, id: string): Promise<Mission> {
    const entry = isUuid(id) ? await this.log.state.get<Mission>(keyOf(userId, id)) : undefined;
    const [mission] = await this.unerased(entry ? [entry.value] : []);
    if (!mission) throw notFound();
    return mission;
  }

  /** Returns the message's id. `firedFrom` has the missions whose firings led to the turn that fires this one. */
  async fire(
    mission: Mission,
    idempotencyKey: string = randomUUID(),
    firedFrom: readonly string[] = [],
  ): Promise<string> {
    if (mission.status !== 'active') throw new RefusalError('conflict', 'The mission is completed.');
    const { user_id: userId, thread_id: conversationId, goal: content } = mission;
    const grant = { agent: mission.agent ?? undefined, tools: mission.tools ?? undefined };
    const goal = { conversationId, caller: { userId, admin: false }, content, ...grant };
    const last_message_id = await this.send(
      { ...goal, missionChain: extendChain(firedFrom, mission) },
      idempotencyKey,
    );
    const fired = { last_message_id, last_fired_at: new Date().toISOString(), last_error: null };
    await this.change(mission, (current) => (current.last_message_id === last_message_id ? {} : fired));
    return last_message_id;
  }

  complete(mission: Mission): Promise<Mission> {
    return this.change(mission, () => ({ status: 'completed', next_fire_at: null }));
  }

  /** `changes` is asked again whenever another writer was first. */
  async change({ user_id, id }: Mission, changes: (current: Mission) => Partial<Mission>): Promise<Mission> {
    for (;;) {
      const entry = await this.log.state.get<Mission>(keyOf(user_id, id));
      if (!entry) throw notFound();
      const changed = { ...entry.value, ...changes(entry.value) };
      if (await this.log.state.update(keyOf(user_id, id), changed, entry.revision)) return changed;
    }
  }

  /** Yields every user's missions, and then each change to one. A mission that is gone is undefined. */
  async *follow(signal: AbortSignal): AsyncGenerator<{ id: string; mission: Mission | undefined }> {
    for await (const { key, value } of this.log.state.follow<Mission>('missions.*.*', signal)) {
      yield { id: key.slice(key.lastIndexOf('.') + 1), mission: value };
    }
  }

  /** Deletes the mission of a conversation that was erased, if it had one. */
  async forget(userId: string, conversationId: string): Promise<void> {
    const key = keyOf(userId, conversationId);
    if (await this.log.state.get(key)) await this.log.state.delete(key);
  }

  private stored(userId: string): Promise<Mission[]> {
    return this.log.state.values(keyOf(userId, '*'));
  }

  /** Deletes the others. */
  private async unerased(missions: Mission[]): Promise<Mission[]> {
    return filterAsync(missions, async (mission) => {
      const isErased = await this.isErased(mission);
      // A full log refuses even this, and the mission is gone all the same.
      if (isErased) await this.forget(mission.user_id, mission.id).catch(() => {});
      return !isErased;
    });
  }

  private async isErased({ thread_id }: Mission): Promise<boolean> {
    const head = await this.log.head(thread_id, PATIENCE);
    return head !== undefined && isTombstone(head);
  }
}
