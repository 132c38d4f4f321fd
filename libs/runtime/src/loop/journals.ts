import { LRUCache } from 'lru-cache';
import type { Ports } from './ports';
import { Journal } from './journal';
import type { LimitWaiter } from './limit-waiter';

const CACHE_BYTES = 96 * 1024 * 1024;
/** What a journal takes however little it holds. */
const LEAST_BYTES = 8192;
/** A conversation as large as the cache would be pushed out by every other, and loaded again for each message. */
const MOST_COUNTED_BYTES = CACHE_BYTES / 4;

/** One journal for each conversation in use, and a bounded cache of the others. */
export class Journals {
  private readonly inUse = new Map<string, { journal: Journal; users: number }>();
  private readonly resting = new LRUCache<string, Journal>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (journal) => Math.min(journal.footprint.bytes + LEAST_BYTES, MOST_COUNTED_BYTES),
  });

  constructor(
    private readonly ports: Ports,
    private readonly limits: LimitWaiter,
  ) {}

  async use<T>(conversationId: string, work: (journal: Journal) => Promise<T>): Promise<T> {
    let entry = this.inUse.get(conversationId);
    if (!entry) {
      entry = {
        journal: this.resting.get(conversationId) ?? new Journal(this.ports, this.limits, conversationId),
        users: 0,
      };
      this.resting.delete(conversationId);
      this.inUse.set(conversationId, entry);
    }
    entry.users++;
    try {
      return await work(entry.journal);
    } finally {
      entry.users--;
      if (entry.users === 0) {
        this.inUse.delete(conversationId);
        if (entry.journal.position.version > 0) this.resting.set(conversationId, entry.journal);
      }
    }
  }
}
