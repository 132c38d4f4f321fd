import { NatsError } from 'nats';
import { retryThroughOutage } from '@threadlog/log';
import type { Patience } from '@threadlog/log';
import { unavailable } from './errors';
import { limitBehind } from './limits';

/** The client's error as the ports throw it. `what` completes "Cannot ...". */
export function asLogError(what: string, error: unknown): unknown {
  return limitBehind(error) ?? (error instanceof NatsError ? unavailable(what, error) : error);
}

/** Runs `work` once, and lets no error of the client's own out. */
export async function tryOnce<T>(what: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw asLogError(what, error);
  }
}

/** As `retryThroughOutage`, for work that may throw the client's own errors. */
export function rideOutOutage<T>(
  what: string,
  work: (attempt: number) => Promise<T>,
  patience?: Patience,
): Promise<T> {
  return retryThroughOutage((attempt) => tryOnce(what, () => work(attempt)), patience);
}
