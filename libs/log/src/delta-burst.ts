import type { Delta } from '@threadlog/events';

/** With every character escaped, it still fits in a NATS message. */
const LONGEST_JOINED = 8 * 1024;

/** Adds a delta to a conversation's unsent ones. It is joined to the last, if it goes on from that. */
export function addToBurst(unsent: Delta[], delta: Delta): void {
  const last = unsent.at(-1);
  if (last && continues(last, delta) && last.text.length + delta.text.length <= LONGEST_JOINED)
    unsent[unsent.length - 1] = { ...delta, offset: last.offset, text: last.text + delta.text };
  else unsent.push(delta);
}

const continues = (last: Delta, next: Delta) =>
  last.step_id === next.step_id &&
  last.attempt === next.attempt &&
  last.kind === next.kind &&
  last.offset + last.text.length === next.offset;
