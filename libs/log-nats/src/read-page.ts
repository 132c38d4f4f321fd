import { cursorAt, earlierOf, eventsBetween, isAfter, isBefore, sequenceOf } from '@threadlog/log';
import type { Cursor, LogEntry } from '@threadlog/log';
import type { Broker } from './connection';
import { decodeEntries } from './decode';
import { unavailable } from './errors';
import { entryAt, nextEntry } from './lookup';
import { readOneBatch } from './ordered-reader';
import { logInfo } from './streams';

/** What lies after one cursor and up to another, of one conversation or of all. */
export interface Stretch {
  after: Cursor;
  upTo: Cursor;
  conversationId?: string;
}

/** The beginning of a stretch. */
export interface Page<Item> {
  items: Item[];
  /** The rest of the stretch comes after this. */
  reached: Cursor;
}

export const PAGE_EVENTS = 1000;
const PAGE_BYTES = 1024 * 1024;

export async function pageOfEntries(
  broker: Broker,
  stretch: Stretch,
  most = PAGE_EVENTS,
): Promise<Page<LogEntry>> {
  const batch = await batchOf(broker, stretch, { most, headersOnly: false });
  if (batch.length === 0) return pageFromLeader(broker, stretch);
  return pageWithin(stretch, await decodeEntries(batch));
}

/** Where the entries are, without the cost of their data. */
export async function pageOfCursors(broker: Broker, stretch: Stretch): Promise<Page<Cursor>> {
  const batch = await batchOf(broker, stretch, { most: PAGE_EVENTS, headersOnly: true });
  const places = batch.map(({ sequence }) => ({ cursor: cursorAt(sequence) }));
  const { items, reached } =
    places.length === 0 ? await pageFromLeader(broker, stretch) : pageWithin(stretch, places);
  return { items: items.map(({ cursor }) => cursor), reached };
}

/** The entry at a cursor that the log is known to have reached. */
export function entryUnlessErased(broker: Broker, cursor: Cursor): Promise<LogEntry | undefined> {
  return lookUpSurely(broker, cursor, () => entryAt(broker, cursor));
}

/** A new leader may lack the newest entries for a moment, so finding none counts only once it has reached `cursor`. */
async function lookUpSurely(broker: Broker, cursor: Cursor, lookUp: () => Promise<LogEntry | undefined>) {
  const entry = await lookUp();
  if (entry) return entry;
  const { end } = await logInfo(broker);
  if (isBefore(end, cursor)) throw unavailable('read the log', new Error('its leader is behind'));
  return lookUp();
}

function batchOf(
  broker: Broker,
  { after, upTo, conversationId }: Stretch,
  { most, headersOnly }: { most: number; headersOnly: boolean },
) {
  const { names } = broker;
  const filter = conversationId === undefined ? undefined : names.conversation(conversationId);
  return readOneBatch(
    broker,
    { stream: names.stream, filter, after: sequenceOf(after), headersOnly },
    { messages: Math.min(most, eventsBetween(after, upTo)), bytes: PAGE_BYTES, upTo: sequenceOf(upTo) },
  );
}

/** After an empty batch: the next entry may be larger than a page, or the consumer's replica may be behind. */
async function pageFromLeader(broker: Broker, stretch: Stretch): Promise<Page<LogEntry>> {
  const { after, upTo, conversationId } = stretch;
  if (conversationId !== undefined) {
    const entry = await lookUpSurely(broker, upTo, () => nextEntry(broker, conversationId, after));
    return pageWithin(stretch, entry ? [entry] : []);
  }
  const next = cursorAt(sequenceOf(after) + 1);
  const entry = await entryUnlessErased(broker, next);
  return { items: entry ? [entry] : [], reached: next };
}

function pageWithin<Item extends { cursor: Cursor }>({ upTo }: Stretch, found: Item[]): Page<Item> {
  return {
    items: found.filter(({ cursor }) => !isAfter(cursor, upTo)),
    reached: earlierOf(found.at(-1)?.cursor ?? upTo, upTo),
  };
}
