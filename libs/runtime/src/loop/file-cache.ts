import { LRUCache } from 'lru-cache';
import type { StoredFile } from '@threadlog/events';
import { unlessDamaged } from '@threadlog/log';
import type { Log } from '@threadlog/log';

/** Enough for ten conversations that each send as many files as a request may have. */
const CACHE_BYTES = 128 * 1024 * 1024;

/** Every step sends its conversation's files again, and a stored file never changes. */
export class FileCache {
  private readonly files = new LRUCache<string, Buffer>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (bytes) => bytes.length + 1024,
  });

  constructor(private readonly log: Log) {}

  /** Undefined for a file that is lost, which must not fail every later turn. */
  async read({ ref }: StoredFile): Promise<Buffer | undefined> {
    const bytes = this.files.get(ref.key) ?? (await this.log.bodies.getBytes(ref).catch(unlessDamaged));
    if (bytes) this.files.set(ref.key, bytes);
    return bytes;
  }
}
