import { Injectable } from '@nestjs/common';
import { NatsLog } from '@threadlog/log-nats';
import type { Cursor, LogEntry, StoredEvent } from '@threadlog/log';
import { isSamePerson, ownerOf } from '@threadlog/events';
import type { Person } from '@threadlog/events';
import { asSql, headsAfter, HISTORY, quarantinedConversations } from '@threadlog/history';
import { readCheckpoint } from '@threadlog/projection';
import { compareCursors, earlierOf, eventsBetween, isAfter, systemClock, within } from '@threadlog/log';
import { REQUEST_PATIENCE } from '../conversations/conversations';
import { Tables } from '../conversations/tables';
import { OpenStreams } from './open-streams';

export interface Missed {
  logIdentity: string;
  after: Cursor;
  upTo: Cursor;
}

/** The person's conversations that have events up to `upTo`, each with a cursor past which it has none there. */
interface Changed {
  conversations: { conversationId: string; upTo: Cursor }[];
  upTo: Cursor;
}

/** Reading one conversation by itself costs about as much as passing over this many events of all. */
const EVENTS_PER_CONVERSATION = 500;
/** So many are always read one by one, since a few events of others may be megabytes. */
const FEW_CONVERSATIONS = 100;
/** How long a resume that has missed little waits for a database that is silent. */
const TABLES_WAIT_MS = 2000;
const CURSOR_BYTES = 8;

/**
 * One user's events in a stretch of the log, in its order. The tables say which of their conversations to read.
 * What the tables lack is found in a read of the log that all resumes share.
 */
@Injectable()
export class UserReplay {
  constructor(
    private readonly log: NatsLog,
    private readonly streams: OpenStreams,
    private readonly tables: Tables,
  ) {}

  async *between(person: Person, missed: Missed, stream: AbortController): AsyncGenerator<StoredEvent> {
    if (!isAfter(missed.upTo, missed.after)) return;
    for await (const entry of this.streams.oneByOne(stream, this.pages(person, missed, stream)))
      if ('event' in entry && isSamePerson(ownerOf(entry.event), person)) yield entry;
  }

  private async *pages(person: Person, missed: Missed, stream: AbortController): AsyncGenerator<LogEntry[]> {
    const share = this.log.shareOf(person, REQUEST_PATIENCE);
    for await (const cursors of this.cursors(person, missed, stream)) {
      stream.signal.throwIfAborted();
      yield* share.entriesAt(cursors);
    }
  }

  /** It sorts cursors and not events, since the events of days may not fit in memory. */
  private async *cursors(person: Person, missed: Missed, stream: AbortController): AsyncGenerator<Cursor[]> {
    const share = this.log.shareOf(person, REQUEST_PATIENCE);
    const { after, upTo } = missed;
    const changed = await this.changed(person, missed);
    if (changed) {
      const pages: Cursor[][] = [];
      for (const conversation of changed.conversations) {
        for await (const page of share.cursors({ after, ...conversation })) {
          stream.signal.throwIfAborted();
          pages.push(page);
          this.streams.hold(stream, page, page.length * CURSOR_BYTES);
        }
      }
      yield pages.flat().sort(compareCursors);
      for (const page of pages.splice(0)) this.streams.release(stream, page);
    }
    yield* share.cursors({ after: changed?.upTo ?? after, upTo });
  }

  /** Undefined if the tables are of no help. The log alone gives the same events. */
  private async changed(person: Person, { logIdentity, after, upTo }: Missed): Promise<Changed | undefined> {
    const reading = this.tables.ifAvailable(async (db) => ({
      checkpoint: await readCheckpoint(asSql(db), HISTORY),
      heads: await headsAfter(db, person, after),
      quarantined: await quarantinedConversations(db),
    }));
    const isShort = eventsBetween(after, upTo) <= EVENTS_PER_CONVERSATION;
    const found = await (isShort ? within(systemClock, TABLES_WAIT_MS, reading) : reading);
    const checkpoint = found?.checkpoint;
    const isOfThisLog = checkpoint?.logIdentity === logIdentity && !checkpoint.halted;
    if (!found || !isOfThisLog || !isAfter(checkpoint.cursor, after)) return undefined;

    const projected = earlierOf(checkpoint.cursor, upTo);
    const ends = new Map(
      found.heads.map((head) => [head.conversation_id, earlierOf(head.sequence, projected)]),
    );
    // The head of a quarantined conversation stays where it was, while its events go on.
    for (const { conversation_id, user_id, tenant } of found.quarantined)
      if (isSamePerson({ userId: user_id, tenant: tenant ?? undefined }, person))
        ends.set(conversation_id, projected);
    const mostConversations = Math.max(
      FEW_CONVERSATIONS,
      eventsBetween(after, projected) / EVENTS_PER_CONVERSATION,
    );
    if (ends.size > mostConversations) return undefined;
    return {
      conversations: [...ends].map(([conversationId, end]) => ({ conversationId, upTo: end })),
      upTo: projected,
    };
  }
}
