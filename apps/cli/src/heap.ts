import { setFlagsFromString } from 'node:v8';

/** For work that keeps little and discards much, where V8 would let the heap reach four times what is kept. */
export function keepHeapSmall(): void {
  setFlagsFromString('--heap-growing-percent=50');
}
