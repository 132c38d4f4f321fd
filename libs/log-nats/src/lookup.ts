import type { MsgRequest } from 'nats';
import { leaderIsBehind, sequenceOf } from '@threadlog/log';
import type { Cursor, LogEntry } from '@threadlog/log';
import type { Broker } from './connection';
import { decodeEntry } from './decode';
import { API_ERROR, unless } from './errors';

/** It asks the stream's leader. A direct get may be answered by a stale replica. */
async function lookUp({ manager, names, intake }: Broker, query: MsgRequest): Promise<LogEntry | undefined> {
  const ask = () => manager.streams.getMessage(names.stream, query);
  const message = await unless(API_ERROR.noMessage, intake.lookUp(ask));
  return message && decodeEntry({ subject: message.subject, sequence: message.seq, data: message.data });
}

export function entryAt(broker: Broker, cursor: Cursor): Promise<LogEntry | undefined> {
  return lookUp(broker, { seq: sequenceOf(cursor) });
}

export function lastEntry(broker: Broker, conversationId: string): Promise<LogEntry | undefined> {
  return lookUp(broker, { last_by_subj: broker.names.conversation(conversationId) });
}

export function nextEntry(
  broker: Broker,
  conversationId: string,
  after: Cursor,
): Promise<LogEntry | undefined> {
  const query = { seq: sequenceOf(after) + 1, next_by_subj: broker.names.conversation(conversationId) };
  return lookUp(broker, query);
}

/** As `nextEntry`, when there is known to be one. A leader that has none is new, and has yet to catch up. */
export async function knownNextEntry(
  broker: Broker,
  conversationId: string,
  after: Cursor,
): Promise<LogEntry> {
  const entry = await nextEntry(broker, conversationId, after);
  if (entry) return entry;
  throw leaderIsBehind(conversationId);
}
