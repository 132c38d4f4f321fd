import type { MsgRequest } from 'nats';
import type { Broker } from './connection';
import { decodeEntry } from './entries';
import type { LogEntry } from './entries';
import { API_ERROR, unless } from './errors';

// These ask the stream's leader. A direct get may be answered by a stale replica.

async function lookUp({ manager, names }: Broker, query: MsgRequest): Promise<LogEntry | undefined> {
  const message = await unless(API_ERROR.noMessage, manager.streams.getMessage(names.stream, query));
  return message && decodeEntry({ subject: message.subject, sequence: message.seq, data: message.data });
}

export function entryAt(broker: Broker, sequence: number): Promise<LogEntry | undefined> {
  return lookUp(broker, { seq: sequence });
}

export function lastEntry(broker: Broker, conversationId: string): Promise<LogEntry | undefined> {
  return lookUp(broker, { last_by_subj: broker.names.conversation(conversationId) });
}

export function nextEntry(
  broker: Broker,
  conversationId: string,
  after: number,
): Promise<LogEntry | undefined> {
  const query = { seq: after + 1, next_by_subj: broker.names.conversation(conversationId) };
  return lookUp(broker, query);
}
