import { setImmediate } from 'node:timers/promises';

let pending: Promise<void> | undefined;

/**
 * Resolves once the event loop has handled all the input that is ready. What is published
 * right after it leaves in one write, and a write costs more than the small message in it.
 */
export function endOfTick(): Promise<void> {
  pending ??= setImmediate().then(() => (pending = undefined));
  return pending;
}
