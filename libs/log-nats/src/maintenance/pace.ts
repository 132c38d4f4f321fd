import { setTimeout as sleep } from 'node:timers/promises';
import { Mutex } from 'async-mutex';

/** The share of a stream's time that one process takes for deletes. */
const SHARE = 0.2;
/** A short erasure makes no pause: deletes may run this far ahead of their share. */
const AHEAD_MS = 1000;

const paces = new Map<string, { turn: Mutex; paidUpAt: number }>();

/**
 * Runs a stream's secure deletes one at a time, with pauses in proportion to how long they take.
 * From NATS 2.11.8 each one rewrites a whole block of up to 8 MiB, and the stream takes no append meanwhile.
 */
export function paced(stream: string, remove: () => Promise<unknown>): Promise<void> {
  const pace = paces.get(stream) ?? { turn: new Mutex(), paidUpAt: 0 };
  paces.set(stream, pace);
  return pace.turn.runExclusive(async () => {
    const pause = pace.paidUpAt - AHEAD_MS - performance.now();
    if (pause > 0) await sleep(pause);
    const began = performance.now();
    await remove();
    pace.paidUpAt = Math.max(pace.paidUpAt, began) + (performance.now() - began) / SHARE;
  });
}
