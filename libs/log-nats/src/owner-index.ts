import { Mutex } from 'async-mutex';
import { LRUCache } from 'lru-cache';
import { ownerOf, personKey } from '@threadlog/events';
import type { Person } from '@threadlog/events';
import { earlierOf, isAfter, isBefore } from '@threadlog/log';
import type { Cursor } from '@threadlog/log';
import type { Broker } from './connection';
import { pageOfEntries } from './read-page';
import type { Page, Stretch } from './read-page';

interface IndexedPage extends Stretch {
  /** By `personKey`. */
  byOwner: Map<string, Cursor[]>;
}

const PAGES_KEPT = 256;
/** Long enough for a wave of clients that reconnect. */
const KEPT_MS = 60_000;

/**
 * Whose events lie where in the log. No subject names an owner, so that takes a read of everybody's events.
 * Each page is read once for all who ask, and only its cursors are kept.
 */
export class OwnerIndex {
  private readonly pages = new LRUCache<object, IndexedPage>({ max: PAGES_KEPT, ttl: KEPT_MS });
  private readonly reading = new Mutex();

  constructor(private readonly broker: Broker) {}

  async pageOf(owner: Person, stretch: Stretch): Promise<Page<Cursor>> {
    const { after, upTo } = stretch;
    const page =
      this.known(after) ?? (await this.reading.runExclusive(() => this.known(after) ?? this.read(stretch)));
    const own = page.byOwner.get(personKey(owner)) ?? [];
    return {
      items: own.filter((cursor) => isAfter(cursor, after) && !isAfter(cursor, upTo)),
      reached: earlierOf(page.upTo, upTo),
    };
  }

  /** For when the log may have lost its end, and so give out the same cursors again. */
  forget(): void {
    this.pages.clear();
  }

  private known(after: Cursor): IndexedPage | undefined {
    return this.pages.find((page) => !isAfter(page.after, after) && isBefore(after, page.upTo));
  }

  private async read({ after, upTo }: Stretch): Promise<IndexedPage> {
    const laterStarts = [...this.pages.values()]
      .map((page) => page.after)
      .filter((start) => isAfter(start, after));
    const { items, reached } = await pageOfEntries(this.broker, {
      after,
      upTo: laterStarts.reduce(earlierOf, upTo),
    });
    const page: IndexedPage = { after, upTo: reached, byOwner: new Map() };
    for (const entry of items) {
      if (!('event' in entry)) continue;
      const owner = personKey(ownerOf(entry.event));
      const cursors = page.byOwner.get(owner) ?? [];
      cursors.push(entry.cursor);
      page.byOwner.set(owner, cursors);
    }
    this.pages.set(page, page);
    return page;
  }
}
