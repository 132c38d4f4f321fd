import { once } from 'node:events';
import type { OutgoingHttpHeaders } from 'node:http';
import { Inject, Injectable } from '@nestjs/common';
import type { CallHandler, ExecutionContext, NestInterceptor } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { from, lastValueFrom } from 'rxjs';
import { LOGGER } from '@threadlog/service/host';
import { logText, LONGEST_TIMER_MS, systemClock } from '@threadlog/log';
import type { Logger } from '@threadlog/service';
import { tokenOf } from '../auth/auth.guard';
import { Authenticator } from '../auth/authenticator';
import { GatewaySettings } from '../settings';
import { OpenStreams } from './open-streams';

export interface Frame<Data = object> {
  id?: string;
  event?: string;
  /** A string is sent as it is, and must be one line. */
  data?: Data | string;
}

export interface StreamBody<Data = object> {
  frames: AsyncIterable<Frame<Data>>;
  headers?: OutgoingHttpHeaders;
  /**
   * For the response to one turn, whose protocol cannot resume: what tells the client that it was cut short.
   * A page shows that as an error, and a token may last only a minute, so such a response outlasts its token.
   */
  whenCut?: Frame<Data>;
}

const KEEP_ALIVE_MS = 30_000;
/** How long a client that is being dropped has to take what was written. */
const GRACE_MS = 1000;

/** A time over 24 days away is more than a timer can hold. The stream is cut then, and can resume. */
function dropAt(time: number, drop: () => void): () => void {
  return systemClock.after(Math.min(time - systemClock.now(), LONGEST_TIMER_MS), drop);
}

function encode({ id, event, data }: Frame): string {
  const fields = Object.entries({ id, event, data: typeof data === 'object' ? JSON.stringify(data) : data });
  return `${fields.map(([name, value]) => (value === undefined ? '' : `${name}: ${value}\n`)).join('')}\n`;
}

/** Answers with server-sent events, until they end, the client goes, its token is revoked or expires, or the gateway stops. */
@Injectable()
export class EventStreams implements NestInterceptor {
  constructor(
    private readonly streams: OpenStreams,
    private readonly authenticator: Authenticator,
    private readonly settings: GatewaySettings,
    @Inject(LOGGER) private readonly logger: Logger,
  ) {}

  intercept(context: ExecutionContext, handler: CallHandler<StreamBody | undefined>) {
    return from(this.answer(context.switchToHttp().getResponse(), handler));
  }

  /** What the handler throws is an ordinary error response. If it gives nothing, the answer is 204. */
  private async answer(reply: FastifyReply, handler: CallHandler<StreamBody | undefined>): Promise<void> {
    // Before the handler runs, so that a refused request has sent no message.
    const stream = this.streams.admit(reply.request.caller);
    reply.request.stream = stream;
    const drop = () => stream.abort();
    reply.raw.once('close', drop);
    if (reply.raw.destroyed) drop();
    const unwatch = this.authenticator.whenRevoked(tokenOf(reply.request), drop);
    let cancelExpiry: (() => void) | undefined;
    try {
      const body = await lastValueFrom(handler.handle());
      const { tokenExpiresAt } = reply.request;
      const graceMs = body?.whenCut ? this.settings.THREADLOG_TURN_GRACE_MS : 0;
      if (tokenExpiresAt !== undefined) cancelExpiry = dropAt(tokenExpiresAt + graceMs, drop);
      if (body) await this.write(reply, body, stream);
      else await reply.status(204).send();
    } finally {
      this.streams.close(stream);
      unwatch();
      cancelExpiry?.();
    }
  }

  private async write(
    reply: FastifyReply,
    { frames, headers, whenCut }: StreamBody,
    stream: AbortController,
  ): Promise<void> {
    const { signal } = stream;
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
      const grace = setTimeout(() => response.destroy(), GRACE_MS).unref();
      response.once('close', () => clearTimeout(grace));
    };
    if (signal.aborted || reply.request.method === 'HEAD') return cut();
    signal.addEventListener('abort', cut, { once: true });
    try {
      for await (const frame of frames) {
        if (signal.aborted) return;
        keepAlive.refresh();
        if (response.write(encode(frame))) continue;
        this.streams.hold(stream, frame, response.writableLength);
        await once(response, 'drain', { signal });
        this.streams.release(stream, frame);
      }
      end();
    } catch (error) {
      if (!signal.aborted) this.logger.warn({ route: reply.request.routeOptions.url }, logText(error));
    }
  }
}
