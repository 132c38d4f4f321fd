import { firstBytes, isKnownEvent } from '@threadlog/events';
import type { ThreadlogEvent } from '@threadlog/events';
import type { NatsBodies } from './nats-bodies';
import type { LogEntry, Patience } from '@threadlog/log';
import { DamagedLogError } from '@threadlog/log';

const FIELD_PREVIEW_BYTES = 4096;

/** An event too large for a message keeps previews of its fields, and the whole of its data goes to a body. */
export async function cutEvent(
  event: ThreadlogEvent,
  bodies: NatsBodies,
  patience: Patience,
): Promise<Buffer> {
  const dataRef = await bodies.put(event.subject, JSON.stringify(event.data), patience);
  const previews = Object.entries(event.data).map(([field, value]) => [field, preview(value)] as const);
  const data = { ...Object.fromEntries(previews), data_ref: dataRef };
  return Buffer.from(JSON.stringify({ ...event, data }));
}

function preview(value: unknown): unknown {
  if (typeof value === 'string') return firstBytes(value, FIELD_PREVIEW_BYTES);
  if (typeof value !== 'object' || JSON.stringify(value).length <= FIELD_PREVIEW_BYTES) return value;
  return Array.isArray(value) ? [] : {};
}

export function dataRefOf(entry: LogEntry) {
  return 'event' in entry && isKnownEvent(entry.event) ? entry.event.data.data_ref : undefined;
}

/** The entry as it was before `cutEvent` cut it. */
export async function withWholeData(entry: LogEntry, bodies: NatsBodies): Promise<LogEntry> {
  const ref = dataRefOf(entry);
  if (!ref || !('event' in entry)) return entry;
  try {
    const data: unknown = JSON.parse(await bodies.get(ref));
    return { ...entry, bytes: ref.bytes, event: { ...entry.event, data } };
  } catch (error) {
    if (!(error instanceof DamagedLogError)) throw error;
    return { conversationId: entry.conversationId, cursor: entry.cursor, problem: error.message };
  }
}
