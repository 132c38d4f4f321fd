import { eventProblem, isUuid, SCHEMA_VERSION } from '@threadlog/events';
import type { Draft, Owner, ThreadlogEvent } from '@threadlog/events';
import type { Clock } from './clock';
import { isBefore, LOG_START, sequenceOf } from './cursor';
import type { Cursor } from './cursor';
import type { LogEntry, Position, StoredEvent } from './entries';
import { LogFullError, LogUnavailableError } from './errors';
import type { Ids } from './ids';
import type { Patience } from './retry';

export interface Append extends Patience, Owner {
  conversationId: string;
  /** The end of the conversation that the draft was decided on. */
  after: Position;
  /** It may bring its own event id, by which its writer can find it again. */
  draft: Draft & { id?: string };
  source: 'engine' | 'gateway' | 'recorder' | 'import' | 'fork' | 'cli';
  /** The engine that appends. It is offered the event's wake-up first. */
  engineId?: string;
  /** Now, unless given. */
  time?: string;
}

export type Appended = StoredEvent<ThreadlogEvent> | 'conflict';

/** The event that a request stores. It throws a TypeError if that is not valid, or would not be guarded. */
export function checkedEvent(request: Append, clock: Clock, ids: Ids): ThreadlogEvent {
  const { conversationId, userId, tenant, hidden, after, draft, source, time } = request;
  if (!isUuid(conversationId)) throw new TypeError('A conversation id must be a UUID in lower case.');
  // A server may take an expected sequence that is not a number for none, and store the event unguarded.
  if (!Number.isSafeInteger(sequenceOf(after.cursor)) || isBefore(after.cursor, LOG_START))
    throw new TypeError('An append needs the position of the last event, or START for a new conversation.');
  const event: ThreadlogEvent = {
    specversion: '1.0',
    id: draft.id ?? ids.uuid(),
    source: `/threadlog/${source}`,
    subject: conversationId,
    time: time ?? new Date(clock.now()).toISOString(),
    version: after.version + 1,
    schemaversion: SCHEMA_VERSION,
    userid: userId,
    tenant,
    hidden: hidden || draft.type === 'ConversationHidden' || undefined,
    ...draft,
  };
  const problem = eventProblem(event);
  if (problem) throw new TypeError(`Cannot append ${event.type}: ${problem}.`);
  return event;
}

/** What a log's server does for one event of one conversation. Each method is one try. */
export interface AppendSteps {
  /** Stores the event if its position is free. */
  write(): Promise<Cursor | 'refused'>;
  entryAfter(cursor: Cursor): Promise<LogEntry | undefined>;
  lastEntry(): Promise<LogEntry | undefined>;
}

/** One try at an append, counted from 1. It throws LogUnavailableError while the outcome is open, and can be repeated. */
export async function tryAppend(
  server: AppendSteps,
  { eventId, after }: { eventId: string; after: Cursor },
  attempt: number,
): Promise<Cursor | 'conflict'> {
  let outage: LogUnavailableError | undefined;
  try {
    const written = await server.write();
    if (written !== 'refused') return written;
  } catch (error) {
    if (!(error instanceof LogUnavailableError) || isSurelyRefused(error, attempt)) throw error;
    outage = error;
  }
  // Neither a refusal nor a silence says whose event holds the position: it may be an earlier try of ours.
  const holder = await server.entryAfter(after);
  if (holder) {
    const isOurs = 'event' in holder && holder.event.id === eventId;
    return isOurs ? holder.cursor : 'conflict';
  }
  if (outage) throw outage;
  const wasRewound = isBefore((await server.lastEntry())?.cursor ?? LOG_START, after);
  if (wasRewound) return 'conflict';
  throw new LogUnavailableError(
    'The log refused an event, and does not yet show the one that took its place.',
  );
}

/** A later try may be refused although an earlier one was stored. */
const isSurelyRefused = (error: unknown, attempt: number) => error instanceof LogFullError && attempt === 1;
