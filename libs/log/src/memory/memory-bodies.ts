import { hash } from 'node:crypto';
import type { BodyRef } from '@threadlog/events';
import { BodyStore } from '../body-store';
import type { NamedBody } from '../body-store';
import { DamagedLogError } from '../errors';
import { retryThroughOutage } from '../retry';
import type { Patience } from '../retry';
import { request } from './link';
import type { LinkEnd } from './link';

export type ReadBody = (ref: BodyRef) => Promise<Buffer>;

export class MemoryBodies extends BodyStore {
  constructor(
    private readonly byKey: Map<string, Buffer>,
    private readonly connection: LinkEnd,
    private readonly readOther?: ReadBody,
  ) {
    super();
  }

  async putBytes(conversationId: string, data: Buffer, patience?: Patience): Promise<BodyRef> {
    const key = `${conversationId}/${this.connection.ids.uuid()}`;
    await this.patiently(() => this.byKey.set(key, data), patience);
    return { key, bytes: data.length, sha256: hash('sha256', data) };
  }

  putOnce({ ref, data }: NamedBody, patience?: Patience): Promise<boolean> {
    return this.patiently(() => {
      const isNew = !this.byKey.has(ref.key);
      this.byKey.set(ref.key, data);
      return isNew;
    }, patience);
  }

  async getBytes(ref: BodyRef): Promise<Buffer> {
    const data = (await this.patiently(() => this.byKey.get(ref.key))) ?? (await this.readOther?.(ref));
    if (!data) throw new DamagedLogError(`the body ${ref.key} is missing`);
    return data;
  }

  async remove(key: string): Promise<void> {
    await request(this.connection, () => this.byKey.delete(key));
  }

  private patiently<T>(work: () => T, patience?: Patience): Promise<T> {
    return retryThroughOutage(() => request(this.connection, work), patience, this.connection.clock);
  }
}
