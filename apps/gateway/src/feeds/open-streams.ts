import { HttpException, HttpStatus, Inject, Injectable, ServiceUnavailableException } from '@nestjs/common';
import type { OnModuleDestroy } from '@nestjs/common';
import { sumBy } from 'es-toolkit/math';
import { Gauge, Registry } from 'prom-client';
import { personKey } from '@threadlog/events';
import type { Caller } from '@threadlog/events';
import { bytesOf, sparingWarnings } from '@threadlog/log';
import type { LogEntry } from '@threadlog/log';
import type { Logger } from '@threadlog/service';
import { LOGGER } from '@threadlog/service/host';
import { GatewaySettings } from '../settings';
import { Backlog } from './backlog';

/** What one person has on this gateway. */
interface Account {
  key: string;
  streams: number;
  backlog: Backlog;
}

/** Bounds the streams of the gateway, and each person's streams and what those keep in memory. */
@Injectable()
export class OpenStreams implements OnModuleDestroy {
  /** An admin's stream has no account, since a backend with that token serves many people. */
  private readonly open = new Map<AbortController, Account | undefined>();
  /** By `personKey`. */
  private readonly accounts = new Map<string, Account>();
  private readonly warn: (message: string) => void;
  private isStopping = false;

  constructor(
    private readonly settings: GatewaySettings,
    @Inject(LOGGER) logger: Logger,
    registry: Registry,
  ) {
    this.warn = sparingWarnings(logger);
    const gauge: Gauge = new Gauge({
      name: 'threadlog_open_streams',
      help: 'Server-sent event streams that are open.',
      registers: [registry],
      collect: () => gauge.set(this.open.size),
    });
  }

  /** Gives a stream that counts until it is given to `close`, or throws the refusal. */
  admit(caller: Caller | undefined): AbortController {
    const { THREADLOG_USER_STREAMS: mostPerPerson, THREADLOG_MAX_STREAMS: mostInAll } = this.settings;
    const account = caller && !caller.admin ? this.accountOf(personKey(caller)) : undefined;
    if (this.isStopping) throw new ServiceUnavailableException('The gateway is stopping.');
    if (account && account.streams >= mostPerPerson) {
      throw new HttpException(
        `You have the limit of ${mostPerPerson} streams open (THREADLOG_USER_STREAMS). Close one, and try again.`,
        HttpStatus.TOO_MANY_REQUESTS,
      );
    }
    if (this.open.size >= mostInAll) {
      throw new ServiceUnavailableException(
        `This gateway has its limit of ${mostInAll} streams open (THREADLOG_MAX_STREAMS).`,
      );
    }
    const stream = new AbortController();
    this.open.set(stream, account);
    if (account) {
      account.streams++;
      this.accounts.set(account.key, account);
      stream.signal.addEventListener('abort', () => account.backlog.releaseAll(stream), { once: true });
    }
    return stream;
  }

  close(stream: AbortController): void {
    const account = this.open.get(stream);
    stream.abort();
    this.open.delete(stream);
    if (!account) return;
    account.streams--;
    if (account.streams === 0) this.accounts.delete(account.key);
  }

  /** Counts a thing that a stream keeps for its reader. That may drop one of the same person's streams. */
  hold(stream: AbortController, thing: object, bytes: number): void {
    if (!stream.signal.aborted) this.open.get(stream)?.backlog.hold(stream, thing, bytes);
  }

  release(stream: AbortController, thing: object): void {
    this.open.get(stream)?.backlog.release(stream, thing);
  }

  /** The entries of pages, each of which counts until it is passed. Once the stream has ended it throws, and reads no more. */
  async *oneByOne<Entry extends LogEntry>(
    stream: AbortController,
    pages: AsyncIterable<Entry[]>,
  ): AsyncGenerator<Entry> {
    for await (const page of pages) {
      this.hold(stream, page, sumBy(page, bytesOf));
      yield* page;
      this.release(stream, page);
      stream.signal.throwIfAborted();
    }
  }

  onModuleDestroy(): void {
    this.isStopping = true;
    for (const stream of this.open.keys()) stream.abort();
  }

  private accountOf(key: string): Account {
    const limit = this.settings.THREADLOG_USER_STREAM_BYTES;
    const onDrop = () =>
      this.warn(
        `Dropped a stream, since one person's were together over ${limit} bytes behind (THREADLOG_USER_STREAM_BYTES).`,
      );
    return this.accounts.get(key) ?? { key, streams: 0, backlog: new Backlog(limit, onDrop) };
  }
}
