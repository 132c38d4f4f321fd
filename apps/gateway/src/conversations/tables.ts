import { AsyncLocalStorage } from 'node:async_hooks';
import { HttpException, HttpStatus, Injectable, ServiceUnavailableException } from '@nestjs/common';
import type { OnApplicationShutdown } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyAdapter } from '@nestjs/platform-fastify';
import type { FastifyRequest } from 'fastify';
import type { EntityManager } from 'typeorm';
import { NatsLog } from '@threadlog/log-nats';
import type { Cursor, StoredEvent } from '@threadlog/log';
import { HUMAN, maySee, ownerOf, personKey } from '@threadlog/events';
import type { Caller } from '@threadlog/events';
import {
  asSql,
  conversationHead,
  DatabaseUnavailableError,
  HISTORY,
  HistoryDatabase,
  POOL,
} from '@threadlog/history';
import { readCheckpoint } from '@threadlog/projection';
import { Readiness } from '@threadlog/service';
import { hasReached, retry, systemClock } from '@threadlog/log';
import { GatewaySettings } from '../settings';
import { Conversations, threadNotFound } from './conversations';
import { Engines } from './engines';
import { FairShare, NoPlaceError } from './fair-share';

export type Query<T> = (db: EntityManager) => Promise<T>;

const WAIT_MS = 2000;
/** Two people who each take all they can still leave some for everyone else. */
const CONNECTIONS_EACH = 4;
const NO_CONVERSATION = '00000000-0000-0000-0000-000000000000';

/** The history tables, with the waits that let a client read its own writes. The answer is fresh or a 503. */
@Injectable()
export class Tables extends HistoryDatabase implements OnApplicationShutdown {
  /**
   * The request that a read is for, so that no route can forget to say who reads. It is held weakly, since a
   * connection keeps the context in which it was opened, and a request may have a large body.
   */
  private readonly request = new AsyncLocalStorage<WeakRef<FastifyRequest>>();
  /** By `personKey`. Reads with no caller, such as health checks, share one part. */
  private readonly pool = new FairShare<string | undefined>({
    places: POOL.connections,
    placesEach: CONNECTIONS_EACH,
    patienceMs: POOL.waitMs,
  });

  constructor(
    private readonly log: NatsLog,
    private readonly conversations: Conversations,
    private readonly engines: Engines,
    private readonly settings: GatewaySettings,
    readiness: Readiness,
    { httpAdapter }: HttpAdapterHost<FastifyAdapter>,
  ) {
    super(settings.DATABASE_URL);
    readiness.require('postgres', () => this.read((db) => conversationHead(db, NO_CONVERSATION)));
    httpAdapter
      .getInstance()
      .addHook('preHandler', (request, _reply, next) => this.request.run(new WeakRef(request), next));
  }

  /** Waits for the caller's share of the pool. An admin is never refused, since a backend reads for many with one token. */
  override async read<T>(query: Query<T>): Promise<T> {
    const caller = this.request.getStore()?.deref()?.caller;
    const reader = caller && personKey(caller);
    const most = this.settings.THREADLOG_USER_READS;
    if (caller && !caller.admin && this.pool.demandOf(reader) >= most) throw tooManyReads(most);
    try {
      return await this.pool.run(reader, () => super.read(query));
    } catch (error) {
      if (!(error instanceof NoPlaceError)) throw error;
      throw new DatabaseUnavailableError(`Cannot read the history: of its connections, ${error.message}.`);
    }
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

  /** As `head`, for the reads that are also open to an operator. */
  async headToRead(caller: Caller, conversationId: string): Promise<StoredEvent> {
    const head = await this.readableHead(caller, conversationId);
    await this.reach(head);
    return head;
  }

  /** The head of a conversation that the caller may see, or that waits for them as an operator. Only the latter needs the tables and an engine. */
  async readableHead(caller: Caller, conversationId: string): Promise<StoredEvent> {
    const head = await this.conversations.headForColleagues(caller, conversationId);
    if (!head) throw threadNotFound();
    const owner = ownerOf(head.event);
    if (maySee(caller, owner)) return head;
    // The row is then no older than the log's head, so an assignment that has been taken back opens nothing.
    await this.reach(head);
    const row = await this.read((db) => conversationHead(db, conversationId));
    if (row?.assigned_to === HUMAN && !owner.hidden && (await this.engines.isOperator(caller))) return head;
    throw threadNotFound();
  }

  /** Waits until the tables hold a conversation up to this event. */
  reach({ conversationId, cursor }: StoredEvent): Promise<void> {
    return poll(async () => {
      const head = await this.read((db) => conversationHead(db, conversationId));
      if (head?.quarantine)
        throw new ServiceUnavailableException(`The conversation is quarantined. ${head.quarantine}`);
      return head !== null && hasReached(head.sequence, cursor);
    });
  }

  /** For an id that a stream may have given out before the projector wrote its row, or made the tables. */
  async find<Row>(query: Query<Row>, head?: StoredEvent): Promise<Row> {
    const found = await this.read(query).catch(unlessUnavailable);
    if (found) return found;
    await (head ? this.reach(head) : this.reachCursor((await this.log.info()).end));
    return this.read(query);
  }

  /** Waits until the tables hold the whole log up to a place in it. */
  reachCursor(cursor: Cursor): Promise<void> {
    return poll(async () => {
      const checkpoint = await this.read((db) => readCheckpoint(asSql(db), HISTORY));
      return checkpoint !== undefined && hasReached(checkpoint.cursor, cursor);
    });
  }

  /** For what only shortens a way through the log. Undefined while the database is down. */
  ifAvailable<T>(query: Query<T>): Promise<T | undefined> {
    return this.snapshot(query).catch(unlessUnavailable);
  }
}

const tooManyReads = (most: number) =>
  new HttpException(
    `You have ${most} reads of history under way (THREADLOG_USER_READS). Try again when one is answered.`,
    HttpStatus.TOO_MANY_REQUESTS,
  );

function unlessUnavailable(error: unknown): undefined {
  if (!(error instanceof DatabaseUnavailableError)) throw error;
  return undefined;
}

class BehindError extends ServiceUnavailableException {}

async function poll(isReached: () => Promise<boolean>): Promise<void> {
  const check = async () => {
    if (!(await isReached())) throw new BehindError('The history is behind the log. Is a projector running?');
  };
  // The projector may still be creating the tables.
  const shouldRetry = (error: unknown) =>
    error instanceof BehindError || error instanceof DatabaseUnavailableError;
  await retry(check, {
    clock: systemClock,
    firstPauseMs: 2,
    longestPauseMs: 100,
    patienceMs: WAIT_MS,
    shouldRetry,
  });
}
