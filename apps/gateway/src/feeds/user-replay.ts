import { Injectable } from '@nestjs/common';
import { NatsLog } from '@threadlog/log-nats';
import type { Cursor, LogEntry, StoredEvent } from '@threadlog/log';
import { isSamePerson, ownerOf } from '@threadlog/events';
import type { Person } from '@threadlog/events';
import { asSql, headsAfter, HISTORY } from '@threadlog/history';
import { readCheckpoint } from '@threadlog/projection';
import { compareCursors, earlierOf, eventsBetween } from '@threadlog/log';
import { Tables } from '../conversations/tables';

/** Reading one conversation by itself costs about as much as passing over this many events of all. */
const EVENTS_PER_LOOKUP = 500;
const READS_AT_ONCE = 32;

/** One user's events in a stretch of the log, in its order. */
@Injectable()
export class UserReplay {
  constructor(
    private readonly log: NatsLog,
    private readonly tables: Tables,
  ) {}

  async *between(person: Person, after: Cursor, upTo: Cursor): AsyncGenerator<StoredEvent> {
    const index =
      eventsBetween(after, upTo) > EVENTS_PER_LOOKUP ? await this.index(person, after) : undefined;
    const indexed = earlierOf(index?.checkpoint ?? after, upTo);
    const usesIndex =
      index !== undefined && index.heads.length * EVENTS_PER_LOOKUP < eventsBetween(after, indexed);
    const parts = usesIndex
      ? [this.merged(index.heads, after, indexed), this.log.between(indexed, upTo)]
      : [this.log.between(after, upTo)];
    for (const part of parts) {
      for await (const entry of part)
        if ('event' in entry && isSamePerson(ownerOf(entry.event), person)) yield entry;
    }
  }

  /** Undefined while the database is down. The log alone gives the same events, more slowly. */
  private index(person: Person, after: Cursor) {
    return this.tables.ifAvailable(async (db) => ({
      checkpoint: (await readCheckpoint(asSql(db), HISTORY))?.cursor,
      heads: await headsAfter(db, person, after),
    }));
  }

  /** It keeps only cursors while it sorts, since the events of days may not fit in memory. */
  private async *merged(
    heads: { conversation_id: string; sequence: Cursor }[],
    after: Cursor,
    upTo: Cursor,
  ): AsyncGenerator<LogEntry> {
    const cursors: Cursor[] = [];
    for (const head of heads) {
      const entries = this.log.between(after, earlierOf(head.sequence, upTo), head.conversation_id);
      for await (const { cursor } of entries) cursors.push(cursor);
    }
    cursors.sort(compareCursors);
    for (let next = 0; next < cursors.length; next += READS_AT_ONCE) {
      const reads = cursors.slice(next, next + READS_AT_ONCE).map((cursor) => this.log.entryAt(cursor));
      for (const entry of await Promise.all(reads)) if (entry) yield entry;
    }
  }
}
