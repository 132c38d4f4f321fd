import { setTimeout as sleep } from 'node:timers/promises';
import { ModelError } from './model-error';

const FIRST_WAIT_MS = 500;
const LONGEST_BACKOFF_MS = 30_000;

interface Patience {
  maxRetries: number;
  /** A wait that would outlast this is not begun, so that the user learns the cause rather than of a timeout. */
  timeoutMs: number;
  signal: AbortSignal;
}

export async function withRetries<T>(
  call: () => Promise<T>,
  { maxRetries, timeoutMs, signal }: Patience,
): Promise<T> {
  const deadline = performance.now() + timeoutMs;
  for (let retries = 0; ; retries++) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof ModelError && error.kind === 'passing') || retries >= maxRetries) throw error;
      const backoff = Math.min(FIRST_WAIT_MS * 2 ** retries, LONGEST_BACKOFF_MS) * (0.5 + Math.random() / 2);
      const wait = Math.max(backoff, error.retryAfterMs ?? 0);
      if (performance.now() + wait >= deadline) throw error;
      await sleep(wait, null, { signal });
    }
  }
}
