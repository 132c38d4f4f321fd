import { LRUCache } from 'lru-cache';
import { systemClock } from './clock';

/** Where trouble is reported. Give it ids, and never what a user, a model or a tool said. */
export type Warner = Record<
  'warn' | 'error',
  (...entry: [message: string] | [ids: object, message: string]) => void
>;

/** For a failure that is met again and again: the same message is logged once a minute. */
export function sparingWarnings(logger: { warn(message: string): void }, clock = systemClock) {
  const warnedAt = new LRUCache<string, number>({ max: 100 });
  return (message: string): void => {
    if (clock.elapsed() - (warnedAt.get(message) ?? -Infinity) < 60_000) return;
    warnedAt.set(message, clock.elapsed());
    logger.warn(message);
  };
}
