import { setImmediate } from 'node:timers/promises';

let pending: Promise<void> | undefined;

/**
 * Resolves once the event loop has handled all the input that is ready. What is published
 * right after it leaves in one write, and a write costs more than the small message in it.
 */
export function endOfTick(): Promise<void> {
  return (pending ??= setImmediate().then(() => (pending = undefined)));
}

let lastWriter: string | undefined;

/**
 * As `endOfTick`, but with no wait for a conversation that also made the last append. It is likely the only one at
 * work, and what else it has to do can be done while NATS answers. It never overtakes what already waits.
 */
export function momentToAppend(conversationId: string): Promise<void> | undefined {
  const isAlone = conversationId === lastWriter;
  lastWriter = conversationId;
  return isAlone ? pending : endOfTick();
}
