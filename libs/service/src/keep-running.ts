import { setTimeout as sleep } from 'node:timers/promises';
import { logText } from './error-text';
import { sparingWarnings } from './logger';
import type { Logger } from './logger';

/** Runs `work` again whenever it ends or fails, until aborted. One failure that repeats is logged once a minute. */
export async function keepRunning(
  logger: Logger,
  signal: AbortSignal,
  work: () => Promise<void>,
): Promise<void> {
  const warn = sparingWarnings(logger);
  while (!signal.aborted) {
    try {
      await work();
    } catch (error) {
      if (!signal.aborted) warn(logText(error));
    }
    await sleep(250, null, { signal }).catch(() => {});
  }
}
