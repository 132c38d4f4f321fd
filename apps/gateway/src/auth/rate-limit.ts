import { randomUUID } from 'node:crypto';
import { HttpException, HttpStatus, Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { userToken } from '@threadlog/log';
import { NatsLog } from '@threadlog/log-nats';
import { personKey } from '@threadlog/events';
import type { Caller } from '@threadlog/events';
import { GatewaySettings } from '../settings';

const WINDOW_MS = 60_000;

/** Each is a multiple of THREADLOG_RATE_LIMIT. A recorder makes many requests for one turn. */
const BUDGETS = {
  message: { times: 1, counted: 'messages', topic: 'message-sent' },
  firing: { times: 1, counted: 'mission firings', topic: 'mission-fired' },
  conversation: { times: 2, counted: 'new conversations', topic: 'conversation-started' },
  note: { times: 1, counted: 'titles and ratings', topic: 'note-added' },
  recording: { times: 50, counted: 'recording requests', topic: 'turn-recorded' },
} as const;

type Budget = keyof typeof BUDGETS;

export class RateLimitError extends HttpException {
  constructor(
    limit: string,
    readonly retryAfterSeconds: number,
  ) {
    super(
      `Over the limit of ${limit} a minute (THREADLOG_RATE_LIMIT). Try again in ${retryAfterSeconds} s.`,
      HttpStatus.TOO_MANY_REQUESTS,
    );
  }
}

/** Counts each user's requests of the last minute. Gateways tell each other theirs, and none waits for another. */
@Injectable()
export class RateLimit {
  private readonly gateway = randomUUID();
  private readonly limit: number;
  /** By budget and user, oldest first. */
  private readonly times = new LRUCache<string, number[]>({ maxSize: 100_000, sizeCalculation: () => 1 });

  constructor(
    private readonly log: NatsLog,
    settings: GatewaySettings,
  ) {
    this.limit = settings.THREADLOG_RATE_LIMIT;
    if (this.limit === 0) return;
    for (const { topic } of Object.values(BUDGETS)) {
      log.bus.onAnnouncement(topic, (text) => {
        const [gateway, user = ''] = text.split(' ');
        if (gateway !== this.gateway) this.recent(topic, user).push(performance.now());
      });
    }
  }

  /** Counts one request, or throws a 429. */
  take(caller: Caller, budget: Budget): void {
    if (this.limit === 0) return;
    const { times, counted, topic } = BUDGETS[budget];
    const limit = this.limit * times;
    const user = userToken(personKey(caller));
    const recent = this.recent(topic, user);
    const blocking = recent.at(-limit);
    if (blocking !== undefined) {
      throw new RateLimitError(
        `${limit} ${counted}`,
        Math.max(1, Math.ceil((blocking + WINDOW_MS - performance.now()) / 1000)),
      );
    }
    recent.push(performance.now());
    this.log.bus.announce(topic, `${this.gateway} ${user}`);
  }

  private recent(topic: string, user: string): number[] {
    const key = `${topic} ${user}`;
    const times = this.times.get(key) ?? [];
    this.times.set(key, times);
    const since = performance.now() - WINDOW_MS;
    while ((times[0] ?? Infinity) <= since) times.shift();
    return times;
  }
}
