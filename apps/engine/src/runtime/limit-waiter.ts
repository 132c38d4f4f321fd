import { retry } from 'es-toolkit/function';
import { LogLimitError } from '@threadlog/event-log';
import { sparingWarnings } from '@threadlog/service';
import type { Warner } from '@threadlog/service';

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 3000;

/** Waits while one of NATS's limits refuses a write, as a full log does. A result that is given up on is lost. */
export class LimitWaiter {
  private readonly warn: (message: string) => void;

  constructor(logger: Warner) {
    this.warn = sparingWarnings(logger);
  }

  retry<T>(attempt: () => Promise<T>): Promise<T> {
    return retry(attempt, {
      shouldRetry: (error) => error instanceof LogLimitError,
      delay: (tries, error) => {
        this.warn((error as LogLimitError).message);
        return Math.min(FIRST_PAUSE_MS * 2 ** tries, LONGEST_PAUSE_MS);
      },
    });
  }
}
