import { sleep, systemClock } from './clock';
import type { Clock } from './clock';
import { LogLimitError, LogUnavailableError } from './errors';

export interface Backoff {
  clock: Clock;
  firstPauseMs: number;
  longestPauseMs: number;
  /** `attempt` counts from 1. */
  shouldRetry: (error: unknown, attempt: number) => boolean;
  /** Gives the pause to take in place of the usual one. */
  adjustPause?: (usualMs: number, error: unknown) => number;
  /** No pause is begun that would end later than this after the first try began. */
  patienceMs?: number;
  /** Ends a pause, with the signal's reason. */
  signal?: AbortSignal;
}

/** Tries `work` until it succeeds, with pauses that double. When it gives up, it throws the last failure. */
export async function retry<T>(work: (attempt: number) => Promise<T>, backoff: Backoff): Promise<T> {
  const { clock, firstPauseMs, longestPauseMs, shouldRetry, adjustPause, patienceMs = Infinity } = backoff;
  const deadline = clock.elapsed() + patienceMs;
  let usualMs = Math.min(firstPauseMs, longestPauseMs);
  for (let attempt = 1; ; attempt++) {
    try {
      return await work(attempt);
    } catch (error) {
      if (!shouldRetry(error, attempt)) throw error;
      const pauseMs = adjustPause?.(usualMs, error) ?? usualMs;
      if (clock.elapsed() + pauseMs >= deadline) throw error;
      await sleep(clock, pauseMs, backoff.signal);
      usualMs = Math.min(usualMs * 2, longestPauseMs);
    }
  }
}

export interface Patience {
  /** How long to keep trying. The default rides out a leader election. */
  patienceMs?: number;
}

/** For a write that would be lost if it were given up on. Closing the log ends it. */
export const UNTIL_CLOSED: Patience = { patienceMs: Infinity };

const mayPass = (error: unknown) =>
  error instanceof LogUnavailableError && !error.isFinal && !(error instanceof LogLimitError);

/** A refusal by one of the log's limits is thrown at once. */
export function retryThroughOutage<T>(
  work: (attempt: number) => Promise<T>,
  { patienceMs = 40_000 }: Patience = {},
  clock = systemClock,
): Promise<T> {
  return retry(work, { clock, firstPauseMs: 10, longestPauseMs: 500, shouldRetry: mayPass, patienceMs });
}
