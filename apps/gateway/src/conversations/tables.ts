import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, ServiceUnavailableException } from '@nestjs/common';
import type { OnApplicationShutdown } from '@nestjs/common';
import type { EntityManager } from 'typeorm';
import { EventLog } from '@threadlog/event-log';
import type { StoredEvent } from '@threadlog/event-log';
import type { Caller } from '@threadlog/events';
import {
  asSql,
  conversationHead,
  DatabaseUnavailableError,
  HISTORY,
  HistoryDatabase,
} from '@threadlog/history';
import { readCheckpoint } from '@threadlog/projection';
import { Readiness } from '@threadlog/service';
import { GatewaySettings } from '../settings';
import { Conversations } from './conversations';

export type Query<T> = (db: EntityManager) => Promise<T>;

const WAIT_MS = 2000;
const NO_CONVERSATION = '00000000-0000-0000-0000-000000000000';

/** The history tables, with the waits that let a client read its own writes. The answer is fresh or a 503. */
@Injectable()
export class Tables extends HistoryDatabase implements OnApplicationShutdown {
  constructor(
    private readonly log: EventLog,
    private readonly conversations: Conversations,
    settings: GatewaySettings,
    readiness: Readiness,
  ) {
    super(settings.databaseUrl);
    readiness.require('postgres', () => this.read((db) => conversationHead(db, NO_CONVERSATION)));
  }

  onApplicationShutdown(): Promise<void> {
    return this.close();
  }

  /** The head of a conversation that the caller may see, once the tables have it. */
  async head(caller: Caller, conversationId: string): Promise<StoredEvent> {
    const head = await this.conversations.head(caller, conversationId);
    await this.reach(head);
    return head;
  }

  /** Waits until the tables hold a conversation up to this event. */
  reach({ conversationId, sequence }: StoredEvent): Promise<void> {
    return poll(async () => {
      const head = await this.read((db) => conversationHead(db, conversationId));
      if (head?.quarantine)
        throw new ServiceUnavailableException(`The conversation is quarantined. ${head.quarantine}`);
      return head !== null && head.sequence >= sequence;
    });
  }

  /** For an id that a stream may have given out before the projector wrote its row. */
  async find<Row>(query: Query<Row>): Promise<Row> {
    const found = await this.read(query);
    if (found) return found;
    await this.reachSequence((await this.log.info()).lastSequence);
    return this.read(query);
  }

  /** Waits until the tables hold the whole log up to a place in it. */
  reachSequence(sequence: number): Promise<void> {
    return poll(async () => {
      const checkpoint = await this.read((db) => readCheckpoint(asSql(db), HISTORY));
      return checkpoint !== undefined && checkpoint.sequence >= sequence;
    });
  }

  /** For what only shortens a way through the log. Undefined while the database is down. */
  async ifAvailable<T>(query: Query<T>): Promise<T | undefined> {
    try {
      return await this.snapshot(query);
    } catch (error) {
      if (error instanceof DatabaseUnavailableError) return undefined;
      throw error;
    }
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
