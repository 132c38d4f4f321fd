import { setImmediate } from 'node:timers/promises';
import { eventProblem } from '@threadlog/events';
import type { Envelope } from '@threadlog/events';
import { cursorAt } from '@threadlog/log';
import type { LogEntry } from '@threadlog/log';
import { conversationOf } from './names';

export interface RawMessage {
  subject: string;
  sequence: number;
  data: Uint8Array;
}

const decoder = new TextDecoder();

export function decodeEntry({ subject, sequence, data }: RawMessage): LogEntry {
  const conversationId = conversationOf(subject);
  const cursor = cursorAt(sequence);
  let event: Envelope;
  try {
    event = JSON.parse(decoder.decode(data)) as Envelope;
  } catch {
    return { conversationId, cursor, problem: 'it is not JSON' };
  }
  const problem =
    eventProblem(event) ?? (event.subject === conversationId ? undefined : 'it names another conversation');
  return problem
    ? { conversationId, cursor, problem }
    : { conversationId, cursor, bytes: data.length, event };
}

const DECODED_AT_ONCE = 100;

/** It pauses within a large batch, so that a projector can keep PostgreSQL at work meanwhile. */
export async function decodeEntries(messages: readonly RawMessage[]): Promise<LogEntry[]> {
  const entries: LogEntry[] = [];
  for (const message of messages) {
    entries.push(decodeEntry(message));
    if (entries.length % DECODED_AT_ONCE === 0) await setImmediate();
  }
  return entries;
}
