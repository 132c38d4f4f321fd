import type { MsgRequest } from 'nats';
import type { Broker } from './connection';
import { decodeEntry } from './entries';
import type { LogEntry } from './entries';
import { API_ERROR, LogUnavailableError, unless } from './errors';

// These ask the stream's leader. A direct get may be answered by a stale replica.

async function lookUp({ manager, names, intake }: Broker, query: MsgRequest): Promise<LogEntry | undefined> {
  const message = await unless(
    API_ERROR.noMessage,
    intake.lookUp(() => manager.streams.getMessage(names.stream, query)),
  );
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

/** As `nextEntry`, when there is known to be one. A leader that has none is new, and has yet to catch up. */
export async function knownNextEntry(
  broker: Broker,
  conversationId: string,
  after: number,
): Promise<LogEntry> {
  const entry = await nextEntry(broker, conversationId, after);
  if (entry) return entry;
  throw new LogUnavailableError(`read conversation ${conversationId}`, new Error('its leader is behind'));
}
