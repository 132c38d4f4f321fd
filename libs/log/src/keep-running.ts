import { sleep, systemClock } from './clock';
import { logText } from './error-text';
import { sparingWarnings } from './warnings';
import type { Warner } from './warnings';

/** Runs `work` again whenever it ends or fails, until aborted. One failure that repeats is logged once a minute. */
export async function keepRunning(
  logger: Warner,
  signal: AbortSignal,
  work: () => Promise<void>,
  clock = systemClock,
): Promise<void> {
  const warn = sparingWarnings(logger, clock);
  while (!signal.aborted) {
    try {
      await work();
    } catch (error) {
      if (!signal.aborted) warn(logText(error));
    }
    await sleep(clock, 250, signal).catch(() => {});
  }
}
