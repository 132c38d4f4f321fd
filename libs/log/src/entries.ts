import type { Envelope } from '@threadlog/events';
import { justBefore, LOG_START, sequenceOf } from './cursor';
import type { Cursor } from './cursor';
import { DamagedLogError } from './errors';

/** Where a conversation ends. */
export interface Position {
  version: number;
  cursor: Cursor;
}

/** Of a conversation that has no events. */
export const START: Position = { version: 0, cursor: LOG_START };

export interface StoredEvent<Event extends Envelope = Envelope> {
  conversationId: string;
  cursor: Cursor;
  /** The size of the message. */
  bytes: number;
  event: Event;
}

export interface UnreadableEntry {
  conversationId: string;
  cursor: Cursor;
  problem: string;
}

export type LogEntry = StoredEvent | UnreadableEntry;

export function readable(entry: LogEntry): StoredEvent {
  if ('event' in entry) return entry;
  throw damaged(entry, entry.problem);
}

export function damaged({ cursor, conversationId }: LogEntry, problem: string): DamagedLogError {
  return new DamagedLogError(
    `Cannot read event ${sequenceOf(cursor)} of conversation ${conversationId}: ${problem}.`,
  );
}

export const bytesOf = (entry: LogEntry) => ('bytes' in entry ? entry.bytes : 0);

export function positionOf({ event, cursor }: StoredEvent): Position {
  return { version: event.version, cursor };
}

/** Names a hole or a fork. A tombstone may follow anything, since erasure removes what came before it. */
export function orderProblem(previousVersion: number, { version, type }: Envelope): string | undefined {
  if (version === previousVersion + 1 || type === 'ConversationErased') return undefined;
  const kind = version > previousVersion ? 'a hole' : 'a fork';
  return `there is ${kind}, with version ${version} after ${previousVersion}`;
}

/** Reading after the result begins with the event that has this version and cursor. */
export function positionBefore({ version, cursor }: Position): Position {
  return { version: version - 1, cursor: justBefore(cursor) };
}

export function isTombstone(entry: LogEntry): boolean {
  return 'event' in entry && entry.event.type === 'ConversationErased';
}
