import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, ServiceUnavailableException } from '@nestjs/common';
import { EventLog } from '@threadlog/event-log';
import type { StoredEvent } from '@threadlog/event-log';
import {
  asSql,
  conversationHead,
  DatabaseUnavailableError,
  HISTORY,
  HistoryDatabase,
} from '@threadlog/history';
import { readCheckpoint } from '@threadlog/projection';

const WAIT_MS = 2000;

/** Lets a client read its own writes. The answer is fresh or a 503, never stale. */
@Injectable()
export class ProjectionWaiter {
  constructor(
    private readonly database: HistoryDatabase,
    private readonly log: EventLog,
  ) {}

  /** Waits until the tables hold a conversation up to this event. */
  reach({ conversationId, sequence }: StoredEvent): Promise<void> {
    return poll(async () => {
      const head = await this.database.read((db) => conversationHead(db, conversationId));
      if (head?.quarantine)
        throw new ServiceUnavailableException(`The conversation is quarantined. ${head.quarantine}`);
      return head !== null && head.sequence >= sequence;
    });
  }

  /** Waits until the tables hold everything that is in the log now. */
  async reachEnd(): Promise<void> {
    const { lastSequence } = await this.log.info();
    await poll(async () => {
      const checkpoint = await this.database.read((db) => readCheckpoint(asSql(db), HISTORY));
      return checkpoint !== undefined && checkpoint.sequence >= lastSequence;
    });
  }
}

async function poll(isReached: () => Promise<boolean>): Promise<void> {
  const deadline = performance.now() + WAIT_MS;
  for (let pause = 2; ; pause = Math.min(pause * 2, 100)) {
    const isLastTry = performance.now() + pause > deadline;
    try {
      if (await isReached()) return;
    } catch (error) {
      // The projector may still be creating the tables.
      if (isLastTry || !(error instanceof DatabaseUnavailableError)) throw error;
    }
    if (isLastTry)
      throw new ServiceUnavailableException('The history is behind the log. Is a projector running?');
    await sleep(pause);
  }
}
