import type { ThreadlogEvent } from '@threadlog/events';

/** The ids of the turns that edits have superseded, and of the imported rows among them. `events` are a whole conversation's. */
export function supersededIn(events: readonly ThreadlogEvent[]): Set<string> {
  const received: string[] = [];
  const superseded = new Set<string>();
  for (const event of events) {
    if (event.type === 'V1RowImported') received.push(event.data.id);
    if (event.type !== 'MessageReceived') continue;
    const { replaces } = event.data;
    for (const id of replaces ? received.slice(received.indexOf(replaces)) : []) superseded.add(id);
    received.push(event.turnid ?? event.id);
  }
  return superseded;
}
