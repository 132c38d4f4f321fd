import { Injectable, NotFoundException } from '@nestjs/common';
import { NatsLog } from '@threadlog/log-nats';
import { deriveId } from '@threadlog/events';
import type { Caller, StoredFile } from '@threadlog/events';
import { findFile } from '@threadlog/history';
import { Conversations, REQUEST_PATIENCE } from './conversations';
import { Tables } from './tables';
import type { CheckedUpload } from './uploads';

@Injectable()
export class Files {
  constructor(
    private readonly log: NatsLog,
    private readonly conversations: Conversations,
    private readonly tables: Tables,
  ) {}

  /** The engine erases them if it refuses their message. Any that are left behind go with their conversation. */
  async store(
    caller: Caller,
    conversationId: string,
    uploads: CheckedUpload[],
  ): Promise<StoredFile[] | undefined> {
    if (uploads.length === 0) return undefined;
    await this.conversations.head(caller, conversationId);
    const files: StoredFile[] = [];
    for (const { bytes, ...described } of uploads) {
      const ref = await this.log.bodies.putBytes(conversationId, bytes, REQUEST_PATIENCE);
      files.push({ id: deriveId(ref.key), ...described, ref });
    }
    return files;
  }

  async read(
    caller: Caller,
    conversationId: string,
    fileId: string,
  ): Promise<{ file: StoredFile; bytes: Buffer }> {
    await this.tables.head(caller, conversationId);
    const file = await this.tables.read((db) => findFile(db, conversationId, fileId));
    if (!file) throw new NotFoundException('The conversation has no such file.');
    return { file, bytes: await this.log.bodies.getBytes(file.ref) };
  }
}

export const contentTypeOf = ({ media_type, charset }: StoredFile) =>
  charset ? `${media_type}; charset=${charset}` : media_type;
