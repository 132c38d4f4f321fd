import type { KV } from 'nats';
import type { Broker } from './connection';
import { API_ERROR, unless } from './errors';

export interface StateEntry<Value> {
  value: Value;
  revision: number;
}

/** JSON values that are not part of any conversation, in NATS KV. Keys are dot-separated tokens, never free text. */
export class State {
  private constructor(private readonly bucket: KV) {}

  static async bind({ jetstream, names }: Broker): Promise<State> {
    return new State(await jetstream.views.kv(names.state, { bindOnly: true, allow_direct: false }));
  }

  async get<Value>(key: string): Promise<StateEntry<Value> | undefined> {
    const entry = await this.bucket.get(key);
    return entry?.operation === 'PUT' ? { value: entry.json<Value>(), revision: entry.revision } : undefined;
  }

  async put(key: string, value: unknown): Promise<void> {
    await this.bucket.put(key, JSON.stringify(value));
  }

  /** Stores the value unless the key has one, and returns the value that it has now. */
  async putIfAbsent<Value>(key: string, value: Value): Promise<Value> {
    const created = await unless(API_ERROR.wrongLastSequence, this.bucket.create(key, JSON.stringify(value)));
    return created === undefined ? ((await this.get<Value>(key))?.value ?? value) : value;
  }

  /** False if the key has changed since `revision`. */
  async update(key: string, value: unknown, revision: number): Promise<boolean> {
    const updated = this.bucket.update(key, JSON.stringify(value), revision);
    return (await unless(API_ERROR.wrongLastSequence, updated)) !== undefined;
  }

  delete(key: string): Promise<void> {
    return this.bucket.delete(key);
  }

  /** `pattern` may have NATS wildcards. */
  async keys(pattern: string): Promise<string[]> {
    const keys: string[] = [];
    for await (const key of await this.bucket.keys(pattern)) keys.push(key);
    return keys;
  }
}
