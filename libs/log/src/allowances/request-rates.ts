import { LRUCache } from 'lru-cache';
import { OverLimitError, personKey } from '@threadlog/events';
import type { Person } from '@threadlog/events';
import type { Bus, Topic } from '../bus';
import type { Clock } from '../clock';
import { userToken } from '../ids';
import type { Unsubscribe } from '../wire';

const WINDOW_MS = 60_000;

/** Each is a multiple of THREADLOG_RATE_LIMIT. One with no topic is counted by each process for itself. */
const RATES = {
  message: { times: 1, counted: 'messages', topic: 'message-sent' },
  firing: { times: 1, counted: 'mission firings', topic: 'mission-fired' },
  conversation: { times: 2, counted: 'new conversations', topic: 'conversation-started' },
  note: { times: 1, counted: 'titles and ratings', topic: 'note-added' },
  // A recorder makes many requests for one turn.
  recording: { times: 50, counted: 'recording requests', topic: 'turn-recorded' },
  write: { times: 10, counted: 'requests that change something', topic: undefined },
} satisfies Record<string, { times: number; counted: string; topic: Topic | undefined }>;

export type Rate = keyof typeof RATES;

/** Counts each person's requests of the last minute. Services tell each other theirs, and none waits for another. */
export class RequestRates {
  /** By rate and person, the time of each request by its id, oldest first. */
  private readonly times = new LRUCache<string, Map<string, number>>({
    maxSize: 100_000,
    sizeCalculation: () => 1,
  });

  constructor(
    private readonly ports: { bus: Bus; clock: Clock },
    private readonly perMinute: number,
  ) {}

  /** From now on it also counts what other services take of these rates. */
  hear(rates = Object.keys(RATES) as Rate[]): Unsubscribe[] {
    if (this.perMinute === 0) return [];
    return rates.flatMap((rate) => {
      const { topic } = RATES[rate];
      if (!topic) return [];
      return this.ports.bus.onAnnouncement(topic, (text) => {
        const [id = '', user = ''] = text.split(' ');
        const recent = this.recent(rate, user);
        if (!recent.has(id)) recent.set(id, this.ports.clock.elapsed());
      });
    });
  }

  /** Counts one request, or throws its refusal. An id counts once, since every engine sends every tick. */
  take(person: Person, rate: Rate, id: string): void {
    if (this.perMinute === 0) return;
    const { times, counted, topic } = RATES[rate];
    const limit = this.perMinute * times;
    const user = userToken(personKey(person));
    const recent = this.recent(rate, user);
    if (recent.has(id)) return;
    const now = this.ports.clock.elapsed();
    if (recent.size >= limit) {
      const [oldest = now] = recent.values();
      throw new OverLimitError(
        `${limit} ${counted} a minute (THREADLOG_RATE_LIMIT)`,
        oldest + WINDOW_MS - now,
      );
    }
    recent.set(id, now);
    if (topic) this.ports.bus.announce(topic, `${id} ${user}`);
  }

  private recent(rate: Rate, user: string): Map<string, number> {
    const key = `${rate} ${user}`;
    const times = this.times.get(key) ?? new Map<string, number>();
    this.times.set(key, times);
    const since = this.ports.clock.elapsed() - WINDOW_MS;
    for (const [id, time] of times) {
      if (time > since) break;
      times.delete(id);
    }
    return times;
  }
}
