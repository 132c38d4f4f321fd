import { isTombstone } from '@threadlog/event-log';
import type { EventLog } from '@threadlog/event-log';
import { isKnownEvent } from '@threadlog/events';
import type { Envelope } from '@threadlog/events';

/** A conversation's events with each large output in place, so that they need no object store. */
export async function readWhole(log: EventLog, conversationId: string): Promise<Envelope[]> {
  const stored = await log.read(conversationId);
  if (stored.length === 0) throw new Error(`The log has no conversation ${conversationId}.`);
  if (stored.some(isTombstone)) throw new Error(`Conversation ${conversationId} was erased.`);
  const events: Envelope[] = [];
  for (const { event } of stored) {
    if (isKnownEvent(event) && 'output_ref' in event.data && event.data.output_ref) {
      const { output_ref, ...data } = event.data;
      events.push({ ...event, data: { ...data, output: await log.bodies.get(output_ref) } });
    } else {
      events.push(event);
    }
  }
  return events;
}
