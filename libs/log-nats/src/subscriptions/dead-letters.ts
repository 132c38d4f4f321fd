import type { NatsLog } from '../nats-log';

/** An event that a subscriber gave up on. It holds no content and no error text, so erasure need not reach it. */
export interface DeadLetter {
  subscriber: string;
  sequence: number;
  conversation_id: string;
  /** Null for a message that is not a readable event. */
  type: string | null;
  reason: 'handler_failed' | 'unreadable';
  attempts: number;
  failed_at: string;
}

export const letterKey = (subscriber: string, sequence: number | '*') => `dead.${subscriber}.${sequence}`;
export const retryKey = (subscriber: string, sequence: number | '*') => `retry.${subscriber}.${sequence}`;

/** In the log's order. */
export async function listDeadLetters({ state }: NatsLog, subscriber = '*'): Promise<DeadLetter[]> {
  const letters = await state.values<DeadLetter>(letterKey(subscriber, '*'));
  return letters.sort((a, b) => a.sequence - b.sequence);
}

/** An instance of the subscriber handles the event again, now or when one next runs. */
export function requestRetry({ state }: NatsLog, { subscriber, sequence }: DeadLetter): Promise<void> {
  return state.put(retryKey(subscriber, sequence), sequence);
}

export async function forgetDeadLetters({ state }: NatsLog, subscriber: string): Promise<void> {
  for (const key of await state.keys(letterKey(subscriber, '*'))) await state.delete(key);
}
