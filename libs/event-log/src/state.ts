import { randomUUID } from 'node:crypto';
import { mapAsync } from 'es-toolkit/array';
import type { KV } from 'nats';
import type { Broker } from './connection';
import { isLostRace } from './errors';
import { overwrite } from './maintenance/overwrite';
import { readInOrder } from './ordered-reader';

export interface StateEntry<Value> {
  value: Value;
  revision: number;
}

export interface StateChange<Value> {
  key: string;
  /** Undefined once the key is deleted. */
  value: Value | undefined;
}

const decoder = new TextDecoder();

const textKey = (conversationId: string, id: string) => `texts.${conversationId}.${id}`;

/** JSON values that are not events, in NATS KV. Keys are dot-separated tokens, never free text. */
export class State {
  private constructor(
    private readonly broker: Broker,
    private readonly bucket: KV,
  ) {}

  static async bind(broker: Broker): Promise<State> {
    const options = { bindOnly: true, allow_direct: false };
    return new State(broker, await broker.jetstream.views.kv(broker.names.state, options));
  }

  async get<Value>(key: string): Promise<StateEntry<Value> | undefined> {
    const entry = await this.bucket.get(key);
    return entry?.operation === 'PUT' ? { value: entry.json<Value>(), revision: entry.revision } : undefined;
  }

  async put(key: string, value: unknown): Promise<void> {
    await this.write(key, value);
  }

  /** Stores the value unless the key has one, and returns the value that it has now. */
  async putIfAbsent<Value>(key: string, value: Value): Promise<Value> {
    // A deleted key still has a revision. The write that won a race may not be readable yet.
    for (let revision = 0; !(await this.update(key, value, revision));) {
      const entry = await this.bucket.get(key);
      if (entry?.operation === 'PUT') return entry.json<Value>();
      revision = entry?.revision ?? 0;
    }
    return value;
  }

  /** False if the key has changed since `revision`. */
  async update(key: string, value: unknown, revision: number): Promise<boolean> {
    try {
      await this.write(key, value, revision);
      return true;
    } catch (error) {
      if (isLostRace(error)) return false;
      throw error;
    }
  }

  delete(key: string): Promise<void> {
    return this.broker.space.write('state', 0, () => this.bucket.delete(key), true);
  }

  /**
   * Stores what a user wrote under a new key, and returns the key. A value that is replaced or deleted stays on disk.
   * One of these never changes, so that its conversation's erasure can overwrite it.
   */
  async putText(conversationId: string, value: unknown): Promise<string> {
    const key = textKey(conversationId, randomUUID());
    await this.write(key, value);
    return key;
  }

  async eraseTexts(conversationId: string): Promise<void> {
    const { manager, names } = this.broker;
    const subjects_filter = names.stateKey(textKey(conversationId, '*'));
    const { state } = await manager.streams.info(names.streams.state, { subjects_filter });
    for (const subject of Object.keys(state.subjects ?? {}))
      await overwrite(this.broker, names.streams.state, subject);
  }

  /** `pattern` may have NATS wildcards. */
  async keys(pattern: string): Promise<string[]> {
    const keys: string[] = [];
    for await (const key of await this.bucket.keys(pattern)) keys.push(key);
    return keys;
  }

  /** The values of the keys that match. */
  async values<Value>(pattern: string): Promise<Value[]> {
    const entries = await mapAsync(await this.keys(pattern), (key) => this.get<Value>(key), {
      concurrency: 64,
    });
    return entries.flatMap((entry) => (entry ? [entry.value] : []));
  }

  /** Yields the value of each key that matches, and then each change, until aborted. It throws on an outage. */
  async *follow<Value>(pattern: string, signal: AbortSignal): AsyncGenerator<StateChange<Value>> {
    const { names } = this.broker;
    const read = { stream: names.streams.state, filter: names.stateKey(pattern), after: 0, signal };
    for await (const batch of readInOrder(this.broker, read)) {
      for (const { subject, data } of batch) {
        const key = subject.slice(names.stateKey('').length);
        yield { key, value: data.length > 0 ? (JSON.parse(decoder.decode(data)) as Value) : undefined };
      }
    }
  }

  private write(key: string, value: unknown, previousSeq?: number): Promise<number> {
    const data = Buffer.from(JSON.stringify(value));
    return this.broker.space.write('state', data.length, () => this.bucket.put(key, data, { previousSeq }));
  }
}
