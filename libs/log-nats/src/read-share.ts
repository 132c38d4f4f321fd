import { compact } from 'es-toolkit/array';
import { personKey } from '@threadlog/events';
import type { Person } from '@threadlog/events';
import { isBefore } from '@threadlog/log';
import type { Cursor, LogEntry, Patience, Position, StoredEvent } from '@threadlog/log';
import type { Broker } from './connection';
import type { OwnerIndex } from './owner-index';
import { entryUnlessErased, PAGE_EVENTS, pageOfCursors, pageOfEntries } from './read-page';
import type { Page, Stretch } from './read-page';
import { rideOutOutage } from './retry';

/** Many readers stop after one turn, or one page of an answer. */
const FIRST_PAGE_EVENTS = 128;
const LOOKUPS_PER_TURN = 4;

/**
 * Reads of one person's events, which take turns with other people's. A long read takes a turn for each page,
 * and has none between pages, so a reader that stalls holds nobody up.
 */
export class ReadShare {
  constructor(
    private readonly broker: Broker,
    private readonly owners: OwnerIndex,
    private readonly person: Person,
    private readonly patience: Patience,
  ) {}

  /** Runs a short read, which must not start another in a share. It is tried again in an outage. */
  run<T>(read: () => Promise<T>): Promise<T> {
    const attempt = () => this.broker.intake.inShareOf(personKey(this.person), read);
    return rideOutOutage('read the log', attempt, this.patience);
  }

  /** A conversation's entries after a position and up to its event `last`, as they are stored. */
  entries(after: Position, last: StoredEvent): AsyncGenerator<LogEntry[]> {
    const stretch = { after: after.cursor, upTo: last.cursor, conversationId: last.conversationId };
    const mostFrom = (cursor: Cursor) => (cursor === after.cursor ? FIRST_PAGE_EVENTS : PAGE_EVENTS);
    return this.pages(stretch, (rest) => pageOfEntries(this.broker, rest, mostFrom(rest.after)));
  }

  /**
   * As `entries`, for a caller that gathers an answer from them. A person has a few such reads at a time, or all their
   * answers would grow side by side. The caller must not wait for a client, or start another, before it is done.
   */
  async *entriesToGather(after: Position, last: StoredEvent): AsyncGenerator<LogEntry[]> {
    const leave = await this.broker.intake.gatherings.enter(personKey(this.person));
    try {
      yield* this.entries(after, last);
    } finally {
      leave();
    }
  }

  /** Where the person's events are. Without a conversation, it takes a read of everybody's, which all people share. */
  cursors(stretch: Stretch): AsyncGenerator<Cursor[]> {
    if (stretch.conversationId === undefined)
      return this.pages(stretch, (rest) => this.owners.pageOf(this.person, rest));
    return this.pages(stretch, (rest) => pageOfCursors(this.broker, rest));
  }

  /** The entries at these cursors, a few at a time, but for those that have been erased. */
  async *entriesAt(cursors: Cursor[]): AsyncGenerator<LogEntry[]> {
    const lookUp = (cursor: Cursor) => entryUnlessErased(this.broker, cursor);
    for (let next = 0; next < cursors.length; next += LOOKUPS_PER_TURN) {
      const some = cursors.slice(next, next + LOOKUPS_PER_TURN);
      yield compact(await this.run(() => Promise.all(some.map(lookUp))));
    }
  }

  private async *pages<Item>(
    stretch: Stretch,
    read: (rest: Stretch) => Promise<Page<Item>>,
  ): AsyncGenerator<Item[]> {
    let rest = stretch;
    while (isBefore(rest.after, rest.upTo)) {
      const { items, reached } = await this.run(() => read(rest));
      yield items;
      rest = { ...rest, after: reached };
    }
  }
}
