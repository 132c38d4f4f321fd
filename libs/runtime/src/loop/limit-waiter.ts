import { LogLimitError, messageOf, retry, sparingWarnings } from '@threadlog/log';
import type { Backoff } from '@threadlog/log';
import type { Ports } from './ports';

/** Waits while one of the log's limits refuses a write, as a full log does. A result that is given up on is lost. */
export class LimitWaiter {
  private readonly backoff: Backoff;

  constructor({ clock, logger }: Pick<Ports, 'clock' | 'logger'>) {
    const warn = sparingWarnings(logger, clock);
    const shouldRetry = (error: unknown) => {
      const isLimit = error instanceof LogLimitError;
      if (isLimit) warn(messageOf(error));
      return isLimit;
    };
    this.backoff = { clock, firstPauseMs: 250, longestPauseMs: 3000, shouldRetry };
  }

  retry<T>(work: () => Promise<T>): Promise<T> {
    return retry(work, this.backoff);
  }
}
