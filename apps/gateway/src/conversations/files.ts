import { Injectable, NotFoundException } from '@nestjs/common';
import { sumBy } from 'es-toolkit/math';
import { namedBody } from '@threadlog/log';
import type { NamedBody } from '@threadlog/log';
import { NatsLog } from '@threadlog/log-nats';
import { deriveId, EVENT_BYTES } from '@threadlog/events';
import type { Caller, StoredFile } from '@threadlog/events';
import { findFile } from '@threadlog/history';
import { StoredBytes } from '../auth/stored-bytes';
import { REQUEST_PATIENCE } from './conversations';
import { Tables } from './tables';
import type { CheckedUpload } from './uploads';

/** A file as its message will name it, and the body that has yet to be stored. */
export function namedFile(conversationId: string, { bytes, ...described }: CheckedUpload) {
  const body = namedBody(conversationId, bytes);
  const { filename = '', media_type, charset = '' } = described;
  // Files with the same bytes share a body, and may differ in the rest.
  const id = deriveId(body.ref.key, filename, media_type, charset);
  return { file: { id, ...described, ref: body.ref } satisfies StoredFile, body };
}

const costOf = ({ ref }: NamedBody) => ref.bytes + EVENT_BYTES;

@Injectable()
export class Files {
  constructor(
    private readonly log: NatsLog,
    private readonly tables: Tables,
    private readonly stored: StoredBytes,
  ) {}

  /** Only for a message that an engine would take. Should it be refused after all, they go with their conversation. */
  async store(caller: Caller, bodies: NamedBody[]): Promise<void> {
    await this.stored.take(caller, sumBy(bodies, costOf));
    for (const body of bodies) {
      const isNew = await this.log.bodies.putOnce(body, REQUEST_PATIENCE);
      if (!isNew) await this.stored.giveBack(caller, costOf(body));
    }
  }

  /** `takeRoom` is told the size first, and may refuse by throwing. */
  async read(
    caller: Caller,
    conversationId: string,
    fileId: string,
    takeRoom?: (bytes: number) => void,
  ): Promise<{ file: StoredFile; bytes: Buffer }> {
    await this.tables.headToRead(caller, conversationId);
    const file = await this.tables.read((db) => findFile(db, conversationId, fileId));
    if (!file) throw new NotFoundException('The conversation has no such file.');
    takeRoom?.(file.ref.bytes);
    return { file, bytes: await this.log.bodies.getBytes(file.ref) };
  }
}

export const contentTypeOf = ({ media_type, charset }: StoredFile) =>
  charset ? `${media_type}; charset=${charset}` : media_type;
