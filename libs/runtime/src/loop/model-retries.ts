import { retry } from '@threadlog/log';
import { ModelError } from '../models/model-error';
import type { Ports } from './ports';

interface RetryLimits extends Pick<Ports, 'clock' | 'ids'> {
  maxRetries: number;
  /** A wait that would outlast this is not begun, so that the user learns the cause rather than of a timeout. */
  timeoutMs: number;
  signal: AbortSignal;
}

export function withRetries<T>(call: () => Promise<T>, limits: RetryLimits): Promise<T> {
  const { clock, ids, maxRetries, timeoutMs, signal } = limits;
  return retry(call, {
    clock,
    signal,
    firstPauseMs: 500,
    longestPauseMs: 30_000,
    patienceMs: timeoutMs,
    shouldRetry: (error, attempt) =>
      error instanceof ModelError && error.kind === 'passing' && attempt <= maxRetries,
    adjustPause: (usualMs, error) => {
      const jitteredMs = usualMs * (0.5 + ids.fraction() / 2);
      return Math.max(jitteredMs, (error as ModelError).retryAfterMs ?? 0);
    },
  });
}
