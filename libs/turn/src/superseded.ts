import type { ThreadlogEvent } from '@threadlog/events';

/**
 * The ids of the turns that edits have superseded, and of the imported rows and the steers among them.
 * `events` are a whole conversation's.
 */
export function supersededIn(events: readonly ThreadlogEvent[]): Set<string> {
  const received: string[] = [];
  const superseded = new Set<string>();
  const hostOf = new Map<string, string>();
  for (const event of events) {
    if (event.type === 'MessageJoined') hostOf.set(event.data.message_id, event.turnid ?? '');
    if (event.type === 'V1RowImported') received.push(event.data.id);
    if (event.type !== 'MessageReceived') continue;
    const { replaces } = event.data;
    for (const id of replaces ? received.slice(received.indexOf(replaces)) : []) superseded.add(id);
    received.push(event.turnid ?? event.id);
  }
  // A steer shares the fate of the turn that it joined, though it may have come after a message that was replaced.
  for (const [steer, host] of hostOf) {
    if (superseded.has(host)) superseded.add(steer);
    else superseded.delete(steer);
  }
  return superseded;
}
