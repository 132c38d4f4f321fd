import { randomUUID } from 'node:crypto';
import { HttpException, HttpStatus, Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import type { Caller } from '@threadlog/commands';
import { EventLog, userToken } from '@threadlog/event-log';
import { GatewaySettings } from '../settings';

const WINDOW_MS = 60_000;

export class RateLimitError extends HttpException {
  constructor(
    limit: number,
    readonly retryAfterSeconds: number,
  ) {
    super(
      `Over the limit of ${limit} messages a minute (THREADLOG_RATE_LIMIT). Try again in ${retryAfterSeconds} s.`,
      HttpStatus.TOO_MANY_REQUESTS,
    );
  }
}

/** Counts each user's messages of the last minute. Gateways tell each other theirs, and none waits for another. */
@Injectable()
export class RateLimit {
  private readonly gateway = randomUUID();
  private readonly limit: number;
  /** By user, oldest first. */
  private readonly times = new LRUCache<string, number[]>({ maxSize: 100_000, sizeCalculation: () => 1 });

  constructor(
    private readonly log: EventLog,
    settings: GatewaySettings,
  ) {
    this.limit = settings.rateLimit;
    if (this.limit === 0) return;
    log.signals.onAnnouncement('message-sent', (text) => {
      const [gateway, user = ''] = text.split(' ');
      if (gateway !== this.gateway) this.recent(user).push(performance.now());
    });
  }

  /** Counts one message, or throws a 429. */
  take({ userId }: Caller): void {
    if (this.limit === 0) return;
    const user = userToken(userId);
    const times = this.recent(user);
    const blocking = times.at(-this.limit);
    if (blocking !== undefined) {
      throw new RateLimitError(
        this.limit,
        Math.max(1, Math.ceil((blocking + WINDOW_MS - performance.now()) / 1000)),
      );
    }
    times.push(performance.now());
    this.log.signals.announce('message-sent', `${this.gateway} ${user}`);
  }

  private recent(user: string): number[] {
    const times = this.times.get(user) ?? [];
    this.times.set(user, times);
    const since = performance.now() - WINDOW_MS;
    while ((times[0] ?? Infinity) <= since) times.shift();
    return times;
  }
}
