import { Injectable } from '@nestjs/common';
import { EventLog } from '@threadlog/event-log';
import type { LogEntry, StoredEvent } from '@threadlog/event-log';
import { isSamePerson, ownerOf } from '@threadlog/events';
import type { Person } from '@threadlog/events';
import { asSql, headsAfter, HISTORY } from '@threadlog/history';
import { readCheckpoint } from '@threadlog/projection';
import { Tables } from '../conversations/tables';

/** Reading one conversation by itself costs about as much as passing over this many events of all. */
const EVENTS_PER_LOOKUP = 500;
const READS_AT_ONCE = 32;

/** One user's events in a stretch of the log, in its order. */
@Injectable()
export class UserReplay {
  constructor(
    private readonly log: EventLog,
    private readonly tables: Tables,
  ) {}

  async *between(person: Person, after: number, upTo: number): AsyncGenerator<StoredEvent> {
    const index = upTo - after > EVENTS_PER_LOOKUP ? await this.index(person, after) : undefined;
    const indexed = Math.min(index?.checkpoint ?? after, upTo);
    const usesIndex = index !== undefined && index.heads.length * EVENTS_PER_LOOKUP < indexed - after;
    const parts = usesIndex
      ? [this.merged(index.heads, after, indexed), this.log.between(indexed, upTo)]
      : [this.log.between(after, upTo)];
    for (const part of parts) {
      for await (const entry of part)
        if ('event' in entry && isSamePerson(ownerOf(entry.event), person)) yield entry;
    }
  }

  /** Undefined while the database is down. The log alone gives the same events, more slowly. */
  private index(person: Person, after: number) {
    return this.tables.ifAvailable(async (db) => ({
      checkpoint: (await readCheckpoint(asSql(db), HISTORY))?.sequence,
      heads: await headsAfter(db, person, after),
    }));
  }

  /** It keeps only sequences while it sorts, since the events of days may not fit in memory. */
  private async *merged(
    heads: { conversation_id: string; sequence: number }[],
    after: number,
    upTo: number,
  ): AsyncGenerator<LogEntry> {
    const sequences: number[] = [];
    for (const head of heads) {
      const entries = this.log.between(after, Math.min(head.sequence, upTo), head.conversation_id);
      for await (const { sequence } of entries) sequences.push(sequence);
    }
    sequences.sort((a, b) => a - b);
    for (let next = 0; next < sequences.length; next += READS_AT_ONCE) {
      const reads = sequences.slice(next, next + READS_AT_ONCE).map((sequence) => this.log.entryAt(sequence));
      for (const entry of await Promise.all(reads)) if (entry) yield entry;
    }
  }
}
