import { filterAsync, mapAsync } from 'es-toolkit/array';
import type { Ids } from './ids';

export interface StateEntry<Value> {
  value: Value;
  revision: number;
}

/** A key as its server holds it. One that was deleted has no JSON, and keeps its revision. */
export interface StoredValue {
  key: string;
  json?: string;
  revision: number;
}

const READS_AT_ONCE = 64;

/**
 * JSON values that are not events. Keys are tokens with dots between them, and never free text.
 * In a pattern, `*` stands for one token. In an outage each method throws LogUnavailableError.
 */
export abstract class StateStore {
  constructor(private readonly ids: Ids) {}

  protected abstract read(key: string): Promise<StoredValue | undefined>;
  /** Given a revision, it stores nothing and gives false unless the key is at that one. */
  protected abstract write(key: string, json: string, revision?: number): Promise<boolean>;
  protected abstract changes(pattern: string, signal: AbortSignal): AsyncIterable<StoredValue>;
  abstract delete(key: string): Promise<void>;
  /** Removes the marker that a delete leaves, and that every search would pass. A follower may miss that delete. */
  abstract dropMarker(key: string): Promise<void>;
  /** Those that have a value, and those that have only a delete's marker. It reads none of them. */
  abstract usedKeys(pattern: string): Promise<string[]>;

  async get<Value>(key: string): Promise<StateEntry<Value> | undefined> {
    const stored = await this.read(key);
    return stored?.json ? { value: JSON.parse(stored.json) as Value, revision: stored.revision } : undefined;
  }

  async put(key: string, value: unknown): Promise<void> {
    await this.write(key, JSON.stringify(value));
  }

  /** False if the key has changed since `revision`. A key that never had a value has revision 0. */
  update(key: string, value: unknown, revision: number): Promise<boolean> {
    return this.write(key, JSON.stringify(value), revision);
  }

  /** Stores the value unless the key has one, and returns the value that it has now. */
  async putIfAbsent<Value>(key: string, value: Value): Promise<Value> {
    // The write that won a race may not be readable yet.
    for (let revision = 0; !(await this.update(key, value, revision));) {
      const stored = await this.read(key);
      if (stored?.json) return JSON.parse(stored.json) as Value;
      revision = stored?.revision ?? 0;
    }
    return value;
  }

  /**
   * Stores what a user wrote under a new key, and returns the key. A value that is replaced or deleted stays on disk,
   * but a text never changes, so its conversation's erasure can overwrite it.
   */
  async putText(conversationId: string, value: unknown): Promise<string> {
    const key = textKey(conversationId, this.ids.uuid());
    await this.put(key, value);
    return key;
  }

  /** Those that have a value. */
  async keys(pattern: string): Promise<string[]> {
    const hasValue = async (key: string) => Boolean((await this.read(key))?.json);
    return filterAsync(await this.usedKeys(pattern), hasValue, { concurrency: READS_AT_ONCE });
  }

  async values<Value>(pattern: string): Promise<Value[]> {
    const get = (key: string) => this.get<Value>(key);
    const entries = await mapAsync(await this.usedKeys(pattern), get, { concurrency: READS_AT_ONCE });
    return entries.flatMap((entry) => (entry ? [entry.value] : []));
  }

  /** Yields the value of each key that matches, and then each change, until aborted. A deleted key has none. */
  async *follow<Value>(pattern: string, signal: AbortSignal): AsyncGenerator<{ key: string; value?: Value }> {
    for await (const { key, json } of this.changes(pattern, signal))
      yield { key, value: json ? (JSON.parse(json) as Value) : undefined };
  }
}

export const textKey = (conversationId: string, id: string) => `texts.${conversationId}.${id}`;
