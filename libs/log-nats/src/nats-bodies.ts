import { hash, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { headers } from 'nats';
import type { MsgHdrs, ObjectInfo } from 'nats';
import type { BodyRef } from '@threadlog/events';
import { BodyStore, DamagedLogError, LogFullError } from '@threadlog/log';
import type { Broker } from './connection';
import { API_ERROR, isLostRace, unavailable, unless } from './errors';
import { lastEntry } from './lookup';
import { overwrite } from './maintenance/overwrite';
import { readInOrder } from './ordered-reader';
import { rideOutOutage } from './retry';
import type { NamedBody, Patience } from '@threadlog/log';
import { maxMessageBytes } from './server';

const CHUNK_BYTES = 128 * 1024;
const SECOND_LOOK_MS = 1000;
/** On each chunk: how many chunks and bytes of its body are stored with it. */
const PROGRESS_HEADER = 'Threadlog-Progress';

/** What the guard's headers add to a message. */
const GUARD_BYTES = 256;

/** How far a body is written. `sequence` is that of its last chunk. */
interface Progress {
  sequence: number;
  chunks: number;
  bytes: number;
}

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
    const ref = {
      key: `${conversationId}/${randomUUID()}`,
      bytes: data.length,
      sha256: hash('sha256', data),
    };
    await this.putOnce({ conversationId, ref, data }, patience).catch(async (error: unknown) => {
      if (error instanceof LogFullError) await this.remove(ref.key);
      throw error;
    });
    return ref;
  }

  putOnce(body: NamedBody, patience?: Patience): Promise<boolean> {
    const store = async (attempt: number) => {
      // An erasure fails a write, by taking its chunks away.
      if (attempt > 1 && (await this.eraseIfTooLate(body))) return false;
      const isNew = await this.write(body);
      await this.eraseIfTooLate(body);
      return isNew;
    };
    return rideOutOutage('store a large body', store, patience);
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
  async remove(key: string): Promise<void> {
    await overwrite(this.broker, this.stream, this.infoSubject(key));
    await overwrite(this.broker, this.stream, this.chunkSubject(chunksId(key)));
  }

  /** Erases every body of a conversation, whole or not, and whether or not an event refers to it. */
  async eraseAll(conversationId: string): Promise<void> {
    const prefix = this.chunkSubject(`${conversationId}.`);
    const { state } = await this.broker.manager.streams.info(this.stream, { subjects_filter: `${prefix}*` });
    for (const subject of Object.keys(state.subjects ?? {})) {
      await this.remove(`${conversationId}/${subject.slice(prefix.length)}`);
    }
  }

  /** An erasure that has begun may have looked for bodies too early to find this one. */
  private async eraseIfTooLate({ conversationId, ref }: NamedBody): Promise<boolean> {
    const last = await lastEntry(this.broker, conversationId);
    const isErased = last !== undefined && 'event' in last && last.event.type === 'ConversationErased';
    if (isErased) await this.remove(ref.key);
    return isErased;
  }

  /** Goes on from the last chunk that any writer stored. True if this one finished the body. */
  private async write({ ref: { key, sha256 }, data }: NamedBody): Promise<boolean> {
    if (await this.lastOn(this.infoSubject(key))) return false;
    const chunkBytes = Math.min(CHUNK_BYTES, maxMessageBytes(this.broker.nats));
    const nuid = chunksId(key);
    const subject = this.chunkSubject(nuid);
    let progress = await this.progressOn(subject);
    while (progress.bytes < data.length) {
      const chunk = data.subarray(progress.bytes, progress.bytes + chunkBytes);
      progress = await this.addChunk(subject, chunk, progress);
    }
    const info = {
      bucket: this.bucket,
      name: key,
      nuid,
      size: data.length,
      chunks: progress.chunks,
      mtime: new Date().toISOString(),
      digest: `SHA-256=${paddedBase64Url(Buffer.from(sha256, 'hex'))}`,
      options: { max_chunk_size: chunkBytes },
    };
    if (await this.publishAfter(0, this.infoSubject(key), Buffer.from(JSON.stringify(info)))) return true;
    if (await this.lastOn(this.infoSubject(key))) return false;
    throw notShownYet();
  }

  private async addChunk(subject: string, chunk: Buffer, before: Progress): Promise<Progress> {
    const reached = { chunks: before.chunks + 1, bytes: before.bytes + chunk.length };
    const fields = headers();
    fields.set(PROGRESS_HEADER, JSON.stringify(reached));
    const sequence = await this.publishAfter(before.sequence, subject, chunk, fields);
    if (sequence) return { ...reached, sequence };
    const byOthers = await this.progressOn(subject);
    if (byOthers.bytes <= before.bytes) throw notShownYet();
    return byOthers;
  }

  /** Guarded as an append is. Gives the message's sequence, or undefined if another writer was first. */
  private async publishAfter(lastSubjectSequence: number, subject: string, data: Buffer, fields?: MsgHdrs) {
    const { jetstream, space } = this.broker;
    const msgID = `${subject}:${lastSubjectSequence}`;
    const send = () =>
      jetstream.publish(subject, data, { headers: fields, expect: { lastSubjectSequence }, msgID });
    try {
      const ack = await space.write('bodies', data.length + GUARD_BYTES, send);
      return ack.duplicate ? undefined : ack.seq;
    } catch (error) {
      if (isLostRace(error)) return undefined;
      throw error;
    }
  }

  private async progressOn(subject: string): Promise<Progress> {
    const last = await this.lastOn(subject);
    if (!last) return { sequence: 0, chunks: 0, bytes: 0 };
    return { ...(JSON.parse(last.header.get(PROGRESS_HEADER)) as Progress), sequence: last.seq };
  }

  private lastOn(subject: string) {
    const lookUp = () => this.broker.manager.streams.getMessage(this.stream, { last_by_subj: subject });
    return unless(API_ERROR.noMessage, this.broker.intake.lookUp(lookUp));
  }

  /** The client's own read never ends when chunks are missing, as they are during an erasure. */
  private async read(key: string): Promise<Buffer | undefined> {
    const info = (await this.lastOn(this.infoSubject(key)))?.json<ObjectInfo>();
    if (!info || info.deleted) return undefined;
    const filter = this.chunkSubject(info.nuid);
    // That spares a small body a consumer.
    if (info.chunks === 1) return Buffer.from((await this.lastOn(filter))?.data ?? []);
    const chunks: Uint8Array[] = [];
    const read = { stream: this.stream, filter, after: 0 };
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

const notShownYet = () =>
  unavailable(
    'store a large body',
    new Error('a part was refused, and the one in its place does not show yet'),
  );

/** Two subject tokens, so that a wildcard finds a conversation's chunks. */
const chunksId = (key: string) => key.replace('/', '.');

const paddedBase64Url = (bytes: Buffer) => bytes.toString('base64').replaceAll('+', '-').replaceAll('/', '_');
