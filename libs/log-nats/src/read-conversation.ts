import {
  damaged,
  DamagedLogError,
  hasReached,
  isTombstone,
  orderProblem,
  readable,
  sequenceOf,
} from '@threadlog/log';
import type { NatsBodies } from './nats-bodies';
import type { Broker } from './connection';
import { decodeEntry } from './decode';
import type { LogEntry, Position, StoredEvent } from '@threadlog/log';
import { knownNextEntry, lastEntry } from './lookup';
import { readInOrder } from './ordered-reader';
import { withWholeData } from './oversize';

/** Up to this many events, asking for each is quicker than creating a consumer. */
export const FEW_EVENTS = 16;

/**
 * The events from `after` to `last`, with their whole data and their order checked.
 * Of a conversation that is erased, or is being erased, only the tombstone comes back.
 */
export async function readConversation(
  broker: Broker,
  bodies: NatsBodies,
  after: Position,
  last: StoredEvent,
): Promise<StoredEvent[]> {
  if (isTombstone(last)) return [last];
  try {
    const events: StoredEvent[] = [];
    for (const entry of [...(await entriesBefore(broker, after, last)), last]) {
      const stored = readable(await withWholeData(entry, bodies));
      const problem = orderProblem(after.version + events.length, stored.event);
      if (problem) throw damaged(stored, problem);
      events.push(stored);
    }
    return events;
  } catch (error) {
    const head = error instanceof DamagedLogError && (await lastEntry(broker, last.conversationId));
    if (head && isTombstone(head)) return [readable(head)];
    throw error;
  }
}

async function entriesBefore(broker: Broker, after: Position, last: StoredEvent): Promise<LogEntry[]> {
  const missing = last.event.version - after.version - 1;
  if (missing > FEW_EVENTS) return broker.intake.load(() => readBetween(broker, after, last));
  const entries: LogEntry[] = [];
  while (entries.length < missing) {
    const entry = await knownNextEntry(broker, last.conversationId, entries.at(-1)?.cursor ?? after.cursor);
    if (hasReached(entry.cursor, last.cursor)) break;
    entries.push(entry);
  }
  return entries;
}

async function readBetween(broker: Broker, after: Position, last: StoredEvent): Promise<LogEntry[]> {
  const { names } = broker;
  const read = {
    stream: names.stream,
    filter: names.conversation(last.conversationId),
    after: sequenceOf(after.cursor),
  };
  const entries: LogEntry[] = [];
  for await (const batch of readInOrder(broker, read)) {
    for (const message of batch) {
      if (message.sequence >= sequenceOf(last.cursor)) return entries;
      entries.push(decodeEntry(message));
    }
  }
  return entries;
}
