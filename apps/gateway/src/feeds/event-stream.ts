import { once } from 'node:events';
import type { OutgoingHttpHeaders } from 'node:http';
import { Inject, Injectable, ServiceUnavailableException } from '@nestjs/common';
import type { CallHandler, ExecutionContext, NestInterceptor, OnModuleDestroy } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { Gauge } from 'prom-client';
import { from, lastValueFrom } from 'rxjs';
import { LOGGER } from '@threadlog/service/host';
import { logText, LONGEST_TIMER_MS, systemClock } from '@threadlog/log';
import type { Logger } from '@threadlog/service';
import { tokenOf } from '../auth/auth.guard';
import { Authenticator } from '../auth/authenticator';

export interface Frame<Data = object> {
  id?: string;
  event?: string;
  /** A string is sent as it is, and must be one line. */
  data?: Data | string;
}

export interface StreamBody<Data = object> {
  frames: AsyncIterable<Frame<Data>>;
  headers?: OutgoingHttpHeaders;
  /** For a protocol that cannot resume: what tells the client that the stream was cut short. */
  whenCut?: Frame<Data>;
}

const MAX_STREAMS = 10_000;
const KEEP_ALIVE_MS = 30_000;
/** How long a client that is being dropped has to take what was written. */
const GRACE_MS = 1000;

const openStreams = new Gauge({
  name: 'threadlog_open_streams',
  help: 'Server-sent event streams that are open.',
});

/** A time over 24 days away is more than a timer can hold. The stream is cut then, and can resume. */
function dropAt(time: number | undefined, drop: () => void): (() => void) | undefined {
  if (time === undefined) return undefined;
  return systemClock.after(Math.min(time - systemClock.now(), LONGEST_TIMER_MS), drop);
}

function encode({ id, event, data }: Frame): string {
  const fields = Object.entries({ id, event, data: typeof data === 'object' ? JSON.stringify(data) : data });
  return `${fields.map(([name, value]) => (value === undefined ? '' : `${name}: ${value}\n`)).join('')}\n`;
}

/** Answers with server-sent events, until they end, the client goes, its token is revoked or expires, or the gateway stops. */
@Injectable()
export class EventStreams implements NestInterceptor, OnModuleDestroy {
  private readonly open = new Set<AbortController>();
  private isStopping = false;

  constructor(
    private readonly authenticator: Authenticator,
    @Inject(LOGGER) private readonly logger: Logger,
  ) {}

  intercept(context: ExecutionContext, handler: CallHandler<StreamBody | undefined>) {
    return from(this.answer(context.switchToHttp().getResponse(), handler));
  }

  /** What the handler throws is an ordinary error response. If it gives nothing, the answer is 204. */
  private async answer(reply: FastifyReply, handler: CallHandler<StreamBody | undefined>): Promise<void> {
    if (this.isStopping) throw new ServiceUnavailableException('The gateway is stopping.');
    if (this.open.size >= MAX_STREAMS) {
      throw new ServiceUnavailableException(`This gateway has its limit of ${MAX_STREAMS} streams open.`);
    }
    const stream = new AbortController();
    reply.request.stream = stream;
    const drop = () => stream.abort();
    reply.raw.once('close', drop);
    if (reply.raw.destroyed) drop();
    const unwatch = this.authenticator.whenRevoked(tokenOf(reply.request), drop);
    const cancelExpiry = dropAt(reply.request.tokenExpiresAt, drop);
    openStreams.set(this.open.add(stream).size);
    try {
      const body = await lastValueFrom(handler.handle());
      if (body) await this.write(reply, body, stream.signal);
      else await reply.status(204).send();
    } finally {
      drop();
      unwatch();
      cancelExpiry?.();
      this.open.delete(stream);
      openStreams.set(this.open.size);
    }
  }

  onModuleDestroy(): void {
    this.isStopping = true;
    for (const stream of this.open) stream.abort();
  }

  private async write(
    reply: FastifyReply,
    { frames, headers, whenCut }: StreamBody,
    signal: AbortSignal,
  ): Promise<void> {
    const response = reply.hijack().raw;
    response.writeHead(200, {
      ...(reply.getHeaders() as OutgoingHttpHeaders),
      'content-type': 'text/event-stream; charset=utf-8',
      'cache-control': 'no-store, no-transform',
      'x-accel-buffering': 'no',
      // A connection that outlived its stream would hold up a shutdown.
      connection: 'close',
      ...headers,
    });
    response.write(':\n\n');
    const keepAlive = setInterval(() => response.write(':\n\n'), KEEP_ALIVE_MS);
    const end = (last?: Frame) => {
      clearInterval(keepAlive);
      if (!response.writableEnded) response.end(last && encode(last));
    };
    // At once, since the frames may be waiting for a log that is down.
    const cut = () => {
      if (response.writableEnded || response.destroyed) return end();
      end(whenCut);
      setTimeout(() => response.destroy(), GRACE_MS).unref();
    };
    if (signal.aborted || reply.request.method === 'HEAD') return cut();
    signal.addEventListener('abort', cut, { once: true });
    try {
      for await (const frame of frames) {
        if (signal.aborted) return;
        keepAlive.refresh();
        if (!response.write(encode(frame))) await once(response, 'drain', { signal });
      }
      end();
    } catch (error) {
      if (!signal.aborted) this.logger.warn({ route: reply.request.routeOptions.url }, logText(error));
    }
  }
}
