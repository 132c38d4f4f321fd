import { setImmediate } from 'node:timers/promises';
import { eventProblem } from '@threadlog/events';
import type { Envelope } from '@threadlog/events';
import { DamagedLogError } from './errors';
import { conversationOf } from './names';

/** Where a conversation ends. Zeroes stand for one that has no events. */
export interface Position {
  version: number;
  sequence: number;
}

export const START: Position = { version: 0, sequence: 0 };

export interface StoredEvent<Event extends Envelope = Envelope> {
  conversationId: string;
  sequence: number;
  /** The size of the message. */
  bytes: number;
  event: Event;
}

export interface UnreadableEntry {
  conversationId: string;
  sequence: number;
  problem: string;
}

export type LogEntry = StoredEvent | UnreadableEntry;

export interface RawMessage {
  subject: string;
  sequence: number;
  data: Uint8Array;
}

const decoder = new TextDecoder();

export function decodeEntry({ subject, sequence, data }: RawMessage): LogEntry {
  const conversationId = conversationOf(subject);
  let event: Envelope;
  try {
    event = JSON.parse(decoder.decode(data)) as Envelope;
  } catch {
    return { conversationId, sequence, problem: 'it is not JSON' };
  }
  const problem =
    eventProblem(event) ?? (event.subject === conversationId ? undefined : 'it names another conversation');
  return problem
    ? { conversationId, sequence, problem }
    : { conversationId, sequence, bytes: data.length, event };
}

const DECODED_AT_ONCE = 100;

/** It pauses within a large batch, so that a projector can keep PostgreSQL at work meanwhile. */
export async function decodeEntries(messages: readonly RawMessage[]): Promise<LogEntry[]> {
  const entries: LogEntry[] = [];
  for (const message of messages) {
    if (entries.push(decodeEntry(message)) % DECODED_AT_ONCE === 0) await setImmediate();
  }
  return entries;
}

export function readable(entry: LogEntry): StoredEvent {
  if ('event' in entry) return entry;
  throw damaged(entry, entry.problem);
}

export function damaged({ sequence, conversationId }: LogEntry, problem: string): DamagedLogError {
  return new DamagedLogError(`Cannot read event ${sequence} of conversation ${conversationId}: ${problem}.`);
}

export const bytesOf = (entry: LogEntry) => ('bytes' in entry ? entry.bytes : 0);

export function positionOf({ event, sequence }: StoredEvent): Position {
  return { version: event.version, sequence };
}

/** Names a hole or a fork. A tombstone may follow anything, since erasure removes what came before it. */
export function orderProblem(previousVersion: number, { version, type }: Envelope): string | undefined {
  if (version === previousVersion + 1 || type === 'ConversationErased') return undefined;
  const kind = version > previousVersion ? 'a hole' : 'a fork';
  return `there is ${kind}, with version ${version} after ${previousVersion}`;
}
