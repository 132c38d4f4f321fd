import { systemClock } from './clock';

/** Where trouble is reported. Give it ids, and never what a user, a model or a tool said. */
export type Warner = Record<
  'warn' | 'error',
  (...entry: [message: string] | [ids: object, message: string]) => void
>;

/** For a failure that is met again and again: the same message is logged once a minute. */
export function sparingWarnings(logger: Warner, clock = systemClock): (message: string) => void {
  let last = { message: '', at: 0 };
  return (message) => {
    if (message === last.message && clock.elapsed() - last.at < 60_000) return;
    last = { message, at: clock.elapsed() };
    logger.warn(message);
  };
}
