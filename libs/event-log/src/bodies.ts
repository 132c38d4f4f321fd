import { hash, randomUUID } from 'node:crypto';
import type { ObjectStore } from 'nats';
import { firstBytes, LIMITS } from '@threadlog/events';
import type { BodyRef } from '@threadlog/events';
import type { Broker } from './connection';
import { API_ERROR, DamagedLogError, unless } from './errors';
import { readInOrder } from './ordered-reader';
import { rideOutOutage } from './retry';
import type { Patience } from './retry';

/** Texts too large for a message. Each belongs to one conversation, whose id begins its key. */
export class Bodies {
  constructor(
    private readonly broker: Broker,
    private readonly store: ObjectStore,
  ) {}

  async put(conversationId: string, text: string, patience?: Patience): Promise<BodyRef> {
    // UTF-8 cannot hold half a surrogate pair, but JSON can.
    const isPlain = text.isWellFormed();
    const data = Buffer.from(isPlain ? text : JSON.stringify(text));
    const attempt = () => this.store.putBlob({ name: `${conversationId}/${randomUUID()}` }, data);
    const { name } = await rideOutOutage('store a large body', attempt, patience);
    return {
      key: name,
      bytes: data.length,
      sha256: hash('sha256', data),
      ...(!isPlain && { encoding: 'json' }),
    };
  }

  /** The fields that carry a tool's output in an event. */
  async putOutput(conversationId: string, text: string, patience?: Patience) {
    const output = firstBytes(text, LIMITS.inlineOutputBytes);
    if (output.length === text.length) return { output };
    return { output, output_ref: await this.put(conversationId, text, patience) };
  }

  async get(ref: BodyRef): Promise<string> {
    const data = await rideOutOutage('read a large body', () => this.read(ref.key), { patienceMs: 10_000 });
    if (!data || hash('sha256', data) !== ref.sha256) {
      throw new DamagedLogError(`the body ${ref.key} is ${data ? 'damaged' : 'missing'}`);
    }
    return ref.encoding === 'json' ? (JSON.parse(data.toString()) as string) : data.toString();
  }

  /** Overwrites the chunks: the store's own delete would leave their bytes on disk. */
  async erase(key: string): Promise<void> {
    const info = await this.store.info(key);
    if (!info || info.deleted) return;
    const { stream, filter } = this.chunksOf(info.nuid);
    for (;;) {
      const { streams } = this.broker.manager;
      const chunk = await unless(API_ERROR.noMessage, streams.getMessage(stream, { last_by_subj: filter }));
      if (!chunk) break;
      await streams.deleteMessage(stream, chunk.seq, true);
    }
    await this.store.delete(key);
  }

  /** The client's own read never ends when chunks are missing, as they are during an erasure. */
  private async read(key: string): Promise<Buffer | undefined> {
    const info = await this.store.info(key);
    if (!info || info.deleted) return undefined;
    const chunks: Uint8Array[] = [];
    for await (const batch of readInOrder(this.broker, { ...this.chunksOf(info.nuid), after: 0 })) {
      chunks.push(...batch.map((chunk) => chunk.data));
      if (batch.length === 0 || chunks.length >= info.chunks) break;
    }
    return Buffer.concat(chunks);
  }

  private chunksOf(nuid: string) {
    const bucket = this.broker.names.bodies;
    return { stream: `OBJ_${bucket}`, filter: `$O.${bucket}.C.${nuid}` };
  }
}
