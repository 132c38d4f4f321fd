import type { ThreadlogEvent } from '@threadlog/events';
import { cursorAt, isAfter, LOG_START, sequenceOf } from '../cursor';
import type { Cursor } from '../cursor';
import type { StoredEvent } from '../entries';

/** The events that a server in memory holds, under the append guard. */
export class StoredEvents {
  readonly all: StoredEvent[] = [];
  bytes = 0;
  /** While this is set, reads miss the events after it, as those from a new leader do. The guard sees them all. */
  readableUpTo?: Cursor;
  private readonly byConversation = new Map<string, StoredEvent[]>();

  get end(): Cursor {
    return this.all.at(-1)?.cursor ?? LOG_START;
  }

  get conversations(): number {
    return this.byConversation.size;
  }

  of(conversationId: string): readonly StoredEvent[] {
    return this.byConversation.get(conversationId) ?? [];
  }

  readableOf(conversationId: string): readonly StoredEvent[] {
    const { readableUpTo } = this;
    const events = this.of(conversationId);
    return readableUpTo === undefined
      ? events
      : events.filter(({ cursor }) => !isAfter(cursor, readableUpTo));
  }

  /** Undefined unless the conversation ends at `after`. */
  write(json: string, after: Cursor): StoredEvent<ThreadlogEvent> | undefined {
    const event = JSON.parse(json) as ThreadlogEvent;
    const isFree = (this.of(event.subject).at(-1)?.cursor ?? LOG_START) === after;
    if (!isFree) return undefined;
    const cursor = cursorAt(sequenceOf(this.end) + 1);
    const stored = { conversationId: event.subject, cursor, bytes: Buffer.byteLength(json), event };
    this.add(stored);
    return stored;
  }

  /** Past the guard. A replay adds the last event of another log's conversation, and goes on from there. */
  add(stored: StoredEvent): void {
    const events = this.byConversation.get(stored.conversationId) ?? [];
    events.push(stored);
    this.byConversation.set(stored.conversationId, events);
    this.all.push(stored);
    this.bytes += stored.bytes;
  }
}
