import { LRUCache } from 'lru-cache';
import type { StoredFile } from '@threadlog/events';
import { unlessDamaged } from '@threadlog/log';
import type { Clock, Log } from '@threadlog/log';

/** Enough for ten conversations that each send as many files as a request may have. */
const CACHE_BYTES = 128 * 1024 * 1024;
/** After its last use. Only one engine hears of an erasure, and no other may keep an erased file for good. */
const KEPT_MS = 600_000;

/** Every step sends its conversation's files again, and a stored file never changes. */
export class FileCache {
  private readonly files: LRUCache<string, Buffer>;
  private readonly log: Log;

  constructor({ log, clock }: { log: Log; clock: Clock }) {
    this.log = log;
    this.files = new LRUCache({
      maxSize: CACHE_BYTES,
      sizeCalculation: (bytes) => bytes.length + 1024,
      ttl: KEPT_MS,
      ttlAutopurge: true,
      perf: { now: () => clock.elapsed() },
    });
  }

  /** Undefined for a file that is lost, which must not fail every later turn. */
  async read({ ref }: StoredFile): Promise<Buffer | undefined> {
    const bytes = this.files.get(ref.key) ?? (await this.log.bodies.getBytes(ref).catch(unlessDamaged));
    if (bytes) this.files.set(ref.key, bytes);
    return bytes;
  }
}
