import { isBefore, isTombstone, readSettled, systemClock } from '@threadlog/log';
import type { Cursor, LogInfo } from '@threadlog/log';
import type { NatsLog } from '../nats-log';

/** An event that someone has seen in the log. */
export interface SeenEvent {
  cursor: Cursor;
  eventId: string | null;
  conversationId: string | null;
}

/** What has become of an event that the log lacks, unless erasure took it. Read `info` after the event was seen. */
export async function fateOf(
  log: NatsLog,
  { cursor, eventId, conversationId }: SeenEvent,
  info: LogInfo,
): Promise<'past the end' | 'replaced' | 'gone' | undefined> {
  if (isBefore(info.end, cursor)) return 'past the end';
  if (eventId === null || conversationId === null) return undefined;
  const entry = await log.entryAt(cursor);
  if (entry) return 'event' in entry && entry.event.id === eventId ? undefined : 'replaced';
  const last = await log.lastEntry(conversationId);
  return last && isTombstone(last) ? undefined : 'gone';
}

/** On a cluster, a sign of loss counts only if it lasts. */
export function isReallyLost(log: NatsLog, seemsLost: () => Promise<boolean>): Promise<boolean> {
  return log.broker.nats.info?.cluster ? readSettled(systemClock, seemsLost, Boolean) : seemsLost();
}
