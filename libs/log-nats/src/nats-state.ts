import type { KV } from 'nats';
import { randomIds, StateStore, textKey } from '@threadlog/log';
import type { StoredValue } from '@threadlog/log';
import type { Broker } from './connection';
import { isLostRace } from './errors';
import { overwrite } from './maintenance/overwrite';
import { readInOrder } from './ordered-reader';
import { asLogError, tryOnce } from './retry';

const READ = 'read the state';
const WRITE = 'write the state';
const decoder = new TextDecoder();

/** The state, in NATS KV. */
export class NatsState extends StateStore {
  constructor(
    private readonly broker: Broker,
    private readonly bucket: KV,
  ) {
    super(randomIds);
  }

  protected async read(key: string): Promise<StoredValue | undefined> {
    const entry = await tryOnce(READ, () => this.bucket.get(key));
    if (!entry) return undefined;
    return { key, json: entry.operation === 'PUT' ? entry.string() : undefined, revision: entry.revision };
  }

  protected async write(key: string, json: string, previousSeq?: number): Promise<boolean> {
    const data = Buffer.from(json);
    try {
      await this.broker.space.write('state', data.length, () => this.bucket.put(key, data, { previousSeq }));
      return true;
    } catch (error) {
      if (previousSeq !== undefined && isLostRace(error)) return false;
      throw asLogError(WRITE, error);
    }
  }

  protected async *changes(pattern: string, signal: AbortSignal): AsyncGenerator<StoredValue> {
    const { names } = this.broker;
    const read = { stream: names.streams.state, filter: names.stateKey(pattern), after: 0, signal };
    for await (const batch of readInOrder(this.broker, read)) {
      for (const { subject, data, sequence: revision } of batch)
        yield { key: subject.slice(names.stateKey('').length), json: decoder.decode(data), revision };
    }
  }

  delete(key: string): Promise<void> {
    return tryOnce(WRITE, () => this.broker.space.write('state', 0, () => this.bucket.delete(key), true));
  }

  async dropMarker(key: string): Promise<void> {
    const { manager, names } = this.broker;
    const findMarker = async () => {
      const stored = await this.read(key);
      return stored && !stored.json ? stored : undefined;
    };
    const marker = await findMarker();
    if (!marker) return;
    const drop = () => manager.streams.deleteMessage(names.streams.state, marker.revision, false);
    await tryOnce(WRITE, drop).catch(async (error: unknown) => {
      // Another may have been first, and servers differ in how they say so.
      if ((await findMarker())?.revision === marker.revision) throw error;
    });
  }

  /** The client's own listing takes a consumer, and may never end if a key changes meanwhile. */
  async usedKeys(pattern: string): Promise<string[]> {
    const { manager, names } = this.broker;
    const filter = { subjects_filter: names.stateKey(pattern) };
    const { state } = await tryOnce(READ, () => manager.streams.info(names.streams.state, filter));
    return Object.keys(state.subjects ?? {}).map((subject) => subject.slice(names.stateKey('').length));
  }

  async eraseTexts(conversationId: string): Promise<void> {
    const { names } = this.broker;
    for (const key of await this.usedKeys(textKey(conversationId, '*')))
      await overwrite(this.broker, names.streams.state, names.stateKey(key));
  }
}
