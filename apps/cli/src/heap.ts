import { setFlagsFromString } from 'node:v8';

/**
 * A service gets more room than a command: with less, it spends a twentieth of its time marking what it keeps.
 * A projector keeps the least, and on a backlog its batches last long enough to fill the old heap.
 */
const GROWTH_PERCENT = { command: 50, service: 100, projector: 200 };

/** For work that keeps little and discards much, where V8 would let the heap reach four times what is kept. */
export function keepHeapSmall(work: keyof typeof GROWTH_PERCENT = 'command'): void {
  setFlagsFromString(`--heap-growing-percent=${GROWTH_PERCENT[work]}`);
}
