import { setTimeout as sleep } from 'node:timers/promises';
import { Inject, Injectable } from '@nestjs/common';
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

  async retry<T>(attempt: () => Promise<T>): Promise<T> {
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
      try {
        return await attempt();
      } catch (error) {
        if (!(error instanceof LogLimitError)) throw error;
        this.warn(error.message);
      }
      await sleep(pause);
    }
  }
}
