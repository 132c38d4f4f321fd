import { hash, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ObjectInfo } from 'nats';
import type { BodyRef } from '@threadlog/events';
import { BodyStore, DamagedLogError, LogFullError } from '@threadlog/log';
import type { Broker } from './connection';
import { API_ERROR, unless } from './errors';
import { lastEntry } from './lookup';
import { overwrite } from './maintenance/overwrite';
import { readInOrder } from './ordered-reader';
import { rideOutOutage } from './retry';
import type { Patience } from '@threadlog/log';
import { maxMessageBytes } from './server';

const CHUNK_BYTES = 128 * 1024;
const CHUNKS_AT_ONCE = 16;
const SECOND_LOOK_MS = 1000;

/**
 * Files, and texts too large for a message, as objects that any NATS client can get. Each belongs to one conversation,
 * whose id begins its key. The client's own put and delete are not used: they purge, which leaves the bytes
 * on disk, and the chunks of a put that was cut short could not be traced to their conversation.
 */
export class NatsBodies extends BodyStore {
  private readonly bucket: string;
  private readonly stream: string;

  constructor(private readonly broker: Broker) {
    super();
    this.bucket = broker.names.bodies;
    this.stream = broker.names.streams.bodies;
  }

  async putBytes(conversationId: string, data: Buffer, patience?: Patience): Promise<BodyRef> {
    const sha256 = hash('sha256', data);
    const key = `${conversationId}/${randomUUID()}`;
    const store = async (attempt: number) => {
      if (attempt > 1) await this.erase(key);
      await this.write(key, data, sha256);
      // An erasure that began before this point may have looked for bodies too early to find this one.
      const last = await lastEntry(this.broker, conversationId);
      if (last && 'event' in last && last.event.type === 'ConversationErased') await this.erase(key);
    };
    await rideOutOutage('store a large body', store, patience).catch(async (error: unknown) => {
      if (error instanceof LogFullError) await this.erase(key);
      throw error;
    });
    return { key, bytes: data.length, sha256 };
  }

  async getBytes(ref: BodyRef): Promise<Buffer> {
    const read = () => rideOutOutage('read a large body', () => this.read(ref.key), { patienceMs: 10_000 });
    let data = await read();
    // A cluster's new leader may not have caught up yet, and a missing body quarantines its conversation.
    if (data?.length !== ref.bytes && this.broker.nats.info?.cluster)
      data = await sleep(SECOND_LOOK_MS).then(read);
    if (!data || hash('sha256', data) !== ref.sha256) {
      throw new DamagedLogError(`the body ${ref.key} is ${data ? 'damaged' : 'missing'}`);
    }
    return data;
  }

  /** The chunks go last, because they are what `eraseAll` finds a body by. */
  async erase(key: string): Promise<void> {
    await overwrite(this.broker, this.stream, this.infoSubject(key));
    await overwrite(this.broker, this.stream, this.chunkSubject(chunksId(key)));
  }

  /** Erases every body of a conversation, whole or not, and whether or not an event refers to it. */
  async eraseAll(conversationId: string): Promise<void> {
    const prefix = this.chunkSubject(`${conversationId}.`);
    const { state } = await this.broker.manager.streams.info(this.stream, { subjects_filter: `${prefix}*` });
    for (const subject of Object.keys(state.subjects ?? {})) {
      await this.erase(`${conversationId}/${subject.slice(prefix.length)}`);
    }
  }

  private async write(key: string, data: Buffer, sha256: string): Promise<void> {
    const { jetstream, nats, space } = this.broker;
    const publish = (subject: string, part: Buffer) =>
      space.write('bodies', part.length, () => jetstream.publish(subject, part));
    const chunkBytes = Math.min(CHUNK_BYTES, maxMessageBytes(nats));
    const nuid = chunksId(key);
    const chunks = Array.from({ length: Math.ceil(data.length / chunkBytes) }, (_, index) =>
      data.subarray(index * chunkBytes, (index + 1) * chunkBytes),
    );
    const info = {
      bucket: this.bucket,
      name: key,
      nuid,
      size: data.length,
      chunks: chunks.length,
      mtime: new Date().toISOString(),
      digest: `SHA-256=${paddedBase64Url(Buffer.from(sha256, 'hex'))}`,
      options: { max_chunk_size: chunkBytes },
    };
    while (chunks.length > 0) {
      const some = chunks.splice(0, CHUNKS_AT_ONCE);
      const writes = some.map((chunk) => publish(this.chunkSubject(nuid), chunk));
      // After a failure the chunks are erased, so none may still be on its way.
      await Promise.allSettled(writes);
      await Promise.all(writes);
    }
    await publish(this.infoSubject(key), Buffer.from(JSON.stringify(info)));
  }

  /** The client's own read never ends when chunks are missing, as they are during an erasure. */
  private async read(key: string): Promise<Buffer | undefined> {
    const lookup = this.broker.manager.streams.getMessage(this.stream, {
      last_by_subj: this.infoSubject(key),
    });
    const info = (await unless(API_ERROR.noMessage, lookup))?.json<ObjectInfo>();
    if (!info || info.deleted) return undefined;
    const chunks: Uint8Array[] = [];
    const read = { stream: this.stream, filter: this.chunkSubject(info.nuid), after: 0 };
    await this.broker.intake.load(async () => {
      for await (const batch of readInOrder(this.broker, read)) {
        chunks.push(...batch.map((chunk) => chunk.data));
        if (batch.length === 0 || chunks.length >= info.chunks) break;
      }
    });
    return Buffer.concat(chunks);
  }

  private chunkSubject(id: string): string {
    return `$O.${this.bucket}.C.${id}`;
  }

  private infoSubject(key: string): string {
    return `$O.${this.bucket}.M.${paddedBase64Url(Buffer.from(key))}`;
  }
}

/** Two subject tokens, so that a wildcard finds a conversation's chunks. */
const chunksId = (key: string) => key.replace('/', '.');

const paddedBase64Url = (bytes: Buffer) => bytes.toString('base64').replaceAll('+', '-').replaceAll('/', '_');
