import type { MsgRequest } from 'nats';
import { REQUEST_TIMEOUT_MS } from './connection';
import type { Broker } from './connection';
import { decodeEntry } from './entries';
import type { LogEntry } from './entries';
import { API_ERROR, LogUnavailableError, unless } from './errors';
import { jetStreamAnswer } from './requests';

// These ask the stream's leader. A direct get may be answered by a stale replica.

interface Found {
  /** Its data is in base64. */
  message: { subject: string; seq: number; data?: string };
}

/** The client's own `getMessage` builds a stack trace for each request, and decodes the data letter by letter. */
async function lookUp({ requests, names, intake }: Broker, query: MsgRequest): Promise<LogEntry | undefined> {
  const ask = () =>
    requests.ask(
      `$JS.API.STREAM.MSG.GET.${names.stream}`,
      Buffer.from(JSON.stringify(query)),
      REQUEST_TIMEOUT_MS,
    );
  const found = await unless(API_ERROR.noMessage, intake.lookUp(ask).then(jetStreamAnswer<Found>));
  if (!found) return undefined;
  const { subject, seq: sequence, data = '' } = found.message;
  return decodeEntry({ subject, sequence, data: Buffer.from(data, 'base64') });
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
