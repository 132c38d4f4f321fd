import { Inject, Injectable } from '@nestjs/common';
import { retry } from 'es-toolkit/function';
import { LogLimitError } from '@threadlog/event-log';
import { LOGGER } from '@threadlog/host';
import { sparingWarnings } from '@threadlog/service';
import type { Logger } from '@threadlog/service';

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 3000;

/** Waits while one of NATS's limits refuses a write, as a full log does. A result that is given up on is lost. */
@Injectable()
export class LimitWaiter {
  private readonly warn: (message: string) => void;

  constructor(@Inject(LOGGER) logger: Logger) {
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
