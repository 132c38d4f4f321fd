import { hash, randomUUID } from 'node:crypto';
import type { BodyRef } from '@threadlog/events';
import { BodyStore } from '../body-store';
import { DamagedLogError } from '../errors';

export type ReadBody = BodyStore['getBytes'];

export class MemoryBodies extends BodyStore {
  private readonly byKey = new Map<string, Buffer>();

  constructor(private readonly readOther?: ReadBody) {
    super();
  }

  putBytes(conversationId: string, data: Buffer): Promise<BodyRef> {
    const key = `${conversationId}/${randomUUID()}`;
    this.byKey.set(key, data);
    return Promise.resolve({ key, bytes: data.length, sha256: hash('sha256', data) });
  }

  async getBytes(ref: BodyRef): Promise<Buffer> {
    const data = this.byKey.get(ref.key) ?? (await this.readOther?.(ref));
    if (!data) throw new DamagedLogError(`the body ${ref.key} is missing`);
    return data;
  }

  erase(key: string): Promise<void> {
    this.byKey.delete(key);
    return Promise.resolve();
  }
}
