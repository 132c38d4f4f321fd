import { isDeepStrictEqual } from 'node:util';
import { userToken } from '@threadlog/log';
import type { Log } from '@threadlog/log';
import { personKey } from '@threadlog/events';
import type { Claims, Person } from '@threadlog/events';
import type { Mission } from './mission';

/** A mission, with what its ticks run as. The API never shows the claims. */
export interface Kept {
  mission: Mission;
  /** The claims of the end user who created or last edited it. */
  endUser?: Claims;
  /** When its last tick was sent or skipped, in milliseconds since 1970. */
  tickedAt?: number;
}

/** What a user wrote or sent. It is stored apart from what each tick rewrites, so that erasure can overwrite it. */
type Text = Pick<Mission, 'name' | 'goal' | 'tools'> & Pick<Kept, 'endUser'>;

type Entry = Omit<Mission, keyof Text> & Pick<Kept, 'tickedAt'> & { text_key: string };

/** Up to 0.2 an entry was the whole mission. In 0.3, `next_fire_at` was stored as `due_at`. */
type AnyEntry = Entry | Mission | (Omit<Entry, 'next_fire_at'> & { due_at: string | null });

/** A mission without its texts. */
export type Outline = Pick<Mission, 'id' | 'thread_id' | 'user_id' | 'tenant' | 'status' | 'created_at'>;

export interface Schedule {
  owner: Person;
  dueAt: number;
}

const EVERY_KEY = 'missions.*.*';

const keyOf = (person: Person, id: string) => `missions.${userToken(personKey(person))}.${id}`;

export const isMissionKey = (text: string) => /^missions\.[0-9a-f]{32}\.[0-9a-f-]{36}$/.test(text);

export const ownerOfMission = ({ user_id, tenant }: Pick<Mission, 'user_id' | 'tenant'>): Person => ({
  userId: user_id,
  tenant,
});

function upgraded(entry: AnyEntry): Entry | Mission {
  if (!('due_at' in entry)) return entry;
  const { due_at: next_fire_at, ...rest } = entry;
  return { ...rest, next_fire_at };
}

function scheduleOf(entry: AnyEntry): Schedule | undefined {
  const due = upgraded(entry).next_fire_at;
  return due === null ? undefined : { owner: ownerOfMission(entry), dueAt: Date.parse(due) };
}

function split({ mission: { name, goal, tools, ...rest }, endUser, tickedAt }: Kept) {
  return { text: { name, goal, tools, endUser } satisfies Text, rest: { ...rest, tickedAt } };
}

/** What its texts take in the state, until its conversation is erased. */
export const textBytesOf = (kept: Kept) => Buffer.byteLength(JSON.stringify(split(kept).text));

/** Missions in NATS KV. */
export class MissionStore {
  constructor(private readonly log: Log) {}

  async get(person: Person, id: string): Promise<Kept | undefined> {
    const entry = await this.log.state.get<AnyEntry>(keyOf(person, id));
    return entry && this.withText(entry.value);
  }

  outlines(person: Person): Promise<Outline[]> {
    return this.log.state.values(keyOf(person, '*'));
  }

  /** One person's, or everyone's, in the order of their keys, which keeps each owner's together. */
  async *outlinesAfter(afterKey: string, person?: Person): AsyncGenerator<{ key: string; outline: Outline }> {
    const keys = await this.log.state.usedKeys(person ? keyOf(person, '*') : EVERY_KEY);
    for (const key of keys.filter((other) => other > afterKey).sort()) {
      const entry = await this.log.state.get<Outline>(key);
      if (entry) yield { key, outline: entry.value };
    }
  }

  /** Gives the mission that has this id now, which is an earlier one if there was any. */
  async add(kept: Kept): Promise<Kept | undefined> {
    const { mission } = kept;
    const owner = ownerOfMission(mission);
    const earlier = await this.get(owner, mission.id);
    if (earlier) return earlier;
    const { text, rest } = split(kept);
    const entry = { ...rest, text_key: await this.log.state.putText(mission.thread_id, text) };
    return this.withText(await this.log.state.putIfAbsent<AnyEntry>(keyOf(owner, mission.id), entry));
  }

  /** `change` is asked again whenever another writer was first. `beforeNewText` may refuse by throwing. */
  async update(
    person: Person,
    id: string,
    change: (current: Kept) => Kept,
    beforeNewText: (changed: Kept) => Promise<void>,
  ): Promise<Kept | undefined> {
    const key = keyOf(person, id);
    for (;;) {
      const entry = await this.log.state.get<AnyEntry>(key);
      const current = entry && (await this.withText(entry.value));
      if (!entry || !current) return undefined;
      const changed = change(current);
      const { text, rest } = split(changed);
      const { value } = entry;
      const keepsText = 'text_key' in value && isDeepStrictEqual(text, split(current).text);
      if (keepsText && isDeepStrictEqual(rest, split(current).rest)) return changed;
      if ('text_key' in value && !keepsText) await beforeNewText(changed);
      const text_key = keepsText ? value.text_key : await this.log.state.putText(value.thread_id, text);
      if (await this.log.state.update(key, { ...rest, text_key }, entry.revision)) return changed;
    }
  }

  /** Its texts stay for its conversation's erasure. An engine that misses the delete finds out at the next tick. */
  async delete(person: Person, id: string): Promise<void> {
    const key = keyOf(person, id);
    if (!(await this.log.state.get(key))) return;
    await this.log.state.delete(key);
    await this.log.state.dropMarker(key);
  }

  /** Undefined if there is no such mission. */
  async outline(person: Person, id: string): Promise<{ isScheduled: boolean } | undefined> {
    const entry = await this.log.state.get<AnyEntry>(keyOf(person, id));
    return entry && { isScheduled: scheduleOf(entry.value) !== undefined };
  }

  /** Undefined once its conversation's erasure has taken the text. */
  private async withText(stored: AnyEntry): Promise<Kept | undefined> {
    const entry = upgraded(stored);
    if (!('text_key' in entry)) return { mission: entry };
    const { text_key, tickedAt, ...rest } = entry;
    const text = await this.log.state.get<Text>(text_key);
    if (!text) return undefined;
    const { endUser, ...written } = text.value;
    return { mission: { ...rest, ...written }, endUser, tickedAt };
  }
}

/** Yields every mission's schedule, and then each change to one. It is undefined for one with no next tick. */
export async function* followSchedules(
  log: Log,
  signal: AbortSignal,
): AsyncGenerator<{ id: string; schedule: Schedule | undefined }> {
  for await (const { key, value } of log.state.follow<AnyEntry>(EVERY_KEY, signal)) {
    yield { id: key.slice(key.lastIndexOf('.') + 1), schedule: value && scheduleOf(value) };
  }
}
