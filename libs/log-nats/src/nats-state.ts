import { randomUUID } from 'node:crypto';
import { mapAsync } from 'es-toolkit/array';
import type { KV, KvEntry } from 'nats';
import { textKey } from '@threadlog/log';
import type { StateChange, StateEntry, StateStore } from '@threadlog/log';
import type { Broker } from './connection';
import { isLostRace } from './errors';
import { overwrite } from './maintenance/overwrite';
import { readInOrder } from './ordered-reader';
import { asLogError, tryOnce } from './retry';

const READ = 'read the state';
const WRITE = 'write the state';
const decoder = new TextDecoder();

/** The state, in NATS KV. */
export class NatsState implements StateStore {
  private constructor(
    private readonly broker: Broker,
    private readonly bucket: KV,
  ) {}

  static async bind(broker: Broker): Promise<NatsState> {
    const options = { bindOnly: true, allow_direct: false };
    return new NatsState(broker, await broker.jetstream.views.kv(broker.names.state, options));
  }

  async get<Value>(key: string): Promise<StateEntry<Value> | undefined> {
    const entry = await this.read(key);
    return entry?.operation === 'PUT' ? { value: entry.json<Value>(), revision: entry.revision } : undefined;
  }

  async put(key: string, value: unknown): Promise<void> {
    await tryOnce(WRITE, () => this.write(key, value));
  }

  async putIfAbsent<Value>(key: string, value: Value): Promise<Value> {
    // A deleted key still has a revision. The write that won a race may not be readable yet.
    for (let revision = 0; !(await this.update(key, value, revision));) {
      const entry = await this.read(key);
      if (entry?.operation === 'PUT') return entry.json<Value>();
      revision = entry?.revision ?? 0;
    }
    return value;
  }

  async update(key: string, value: unknown, revision: number): Promise<boolean> {
    try {
      await this.write(key, value, revision);
      return true;
    } catch (error) {
      if (isLostRace(error)) return false;
      throw asLogError(WRITE, error);
    }
  }

  delete(key: string): Promise<void> {
    return tryOnce(WRITE, () => this.broker.space.write('state', 0, () => this.bucket.delete(key), true));
  }

  async putText(conversationId: string, value: unknown): Promise<string> {
    const key = textKey(conversationId, randomUUID());
    await this.put(key, value);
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
  keys(pattern: string): Promise<string[]> {
    return tryOnce(READ, async () => {
      const keys: string[] = [];
      for await (const key of await this.bucket.keys(pattern)) keys.push(key);
      return keys;
    });
  }

  async values<Value>(pattern: string): Promise<Value[]> {
    const entries = await mapAsync(await this.keys(pattern), (key) => this.get<Value>(key), {
      concurrency: 64,
    });
    return entries.flatMap((entry) => (entry ? [entry.value] : []));
  }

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

  private read(key: string): Promise<KvEntry | null> {
    return tryOnce(READ, () => this.bucket.get(key));
  }

  private write(key: string, value: unknown, previousSeq?: number): Promise<number> {
    const data = Buffer.from(JSON.stringify(value));
    return this.broker.space.write('state', data.length, () => this.bucket.put(key, data, { previousSeq }));
  }
}
