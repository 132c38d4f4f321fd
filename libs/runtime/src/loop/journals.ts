import { LRUCache } from 'lru-cache';
import type { Ports } from './ports';
import { isThreadPaused } from '../core/pause';
import { Journal } from './journal';
import type { LimitWaiter } from './limit-waiter';

const MIB = 1024 * 1024;
/** What a journal takes however little it holds. */
const LEAST_BYTES = 8192;

const cacheOf = (maxSize: number) =>
  new LRUCache<string, Journal>({
    maxSize,
    // A conversation as large as the cache would be pushed out by every other, and loaded again for each message.
    sizeCalculation: (journal) => Math.min(journal.footprint.bytes + LEAST_BYTES, maxSize / 4),
  });

/** One journal for each conversation in use, and a bounded cache of the others. */
export class Journals {
  private readonly inUse = new Map<string, { journal: Journal; users: number }>();
  /** Those that people write to through this engine, and those that another engine is running. */
  private readonly lively = cacheOf(96 * MIB);
  /** Apart, so that a wave of wake-ups pushes none of the others out. */
  private readonly passing = cacheOf(2 * MIB);

  constructor(
    private readonly ports: Ports,
    private readonly limits: LimitWaiter,
  ) {}

  async use<T>(conversationId: string, work: (journal: Journal) => Promise<T>): Promise<T> {
    let entry = this.inUse.get(conversationId);
    if (!entry) {
      entry = {
        journal:
          this.lively.get(conversationId) ??
          this.passing.get(conversationId) ??
          new Journal(this.ports, this.limits, conversationId),
        users: 0,
      };
      this.lively.delete(conversationId);
      this.passing.delete(conversationId);
      this.inUse.set(conversationId, entry);
    }
    entry.users++;
    try {
      return await work(entry.journal);
    } finally {
      entry.users--;
      if (entry.users === 0) {
        this.inUse.delete(conversationId);
        if (entry.journal.position.version > 0)
          this.cacheFor(entry.journal).set(conversationId, entry.journal);
      }
    }
  }

  private cacheFor({ state, hasTakenMessage }: Journal) {
    const isRunning =
      state.thread?.owner !== undefined && !isThreadPaused(state.thread, this.ports.agents.rules);
    const runsElsewhere = isRunning && state.thread?.owner !== this.ports.engineId;
    return hasTakenMessage || runsElsewhere ? this.lively : this.passing;
  }
}
