import type { Delta } from '@threadlog/events';

/** So many pieces that come at once still travel as they came. */
const KEPT_APART = 16;
/** With every character escaped, it still fits in a NATS message. */
const LONGEST_JOINED = 8 * 1024;

/** Adds a delta to a conversation's unsent ones. In a burst it is joined to the last, if it goes on from that. */
export function addToBurst(unsent: Delta[], delta: Delta): void {
  const last = unsent.length >= KEPT_APART ? unsent.at(-1) : undefined;
  if (last && continues(last, delta) && last.text.length + delta.text.length <= LONGEST_JOINED)
    unsent[unsent.length - 1] = { ...delta, offset: last.offset, text: last.text + delta.text };
  else unsent.push(delta);
}

const continues = (last: Delta, next: Delta) =>
  last.step_id === next.step_id &&
  last.attempt === next.attempt &&
  last.kind === next.kind &&
  last.offset + last.text.length === next.offset;
