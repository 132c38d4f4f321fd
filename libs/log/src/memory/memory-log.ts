import { once } from 'node:events';
import { checkedEvent, tryAppend } from '../append';
import type { Append, Appended, AppendSteps } from '../append';
import type { BodyStore } from '../body-store';
import { isAfter } from '../cursor';
import type { Cursor } from '../cursor';
import { isTombstone, START } from '../entries';
import type { Position, StoredEvent } from '../entries';
import { leaderIsBehind } from '../errors';
import type { Log, LogInfo, WakeUp } from '../log';
import type { Losses } from '../losses';
import { retryThroughOutage } from '../retry';
import type { Patience } from '../retry';
import type { StateStore } from '../state-store';
import { request } from './link';
import type { LinkEnd } from './link';
import type { MemoryServer } from './memory-server';

const nothing = () => Promise.resolve(undefined);

/** A log in memory cannot lose its end. */
const NO_LOSSES: Losses = {
  count: 0,
  doubts: 0,
  isInDoubt: false,
  whenChecked: nothing,
  settled: nothing,
  holdIfLost: nothing,
  report: nothing,
};

const isWithin = (after: Cursor, upTo: Cursor) => (entry: StoredEvent) =>
  isAfter(entry.cursor, after) && !isAfter(entry.cursor, upTo);

/** One client's view of a MemoryServer's events. */
export class MemoryLog implements Log {
  readonly losses = NO_LOSSES;

  constructor(
    private readonly server: MemoryServer,
    private readonly connection: LinkEnd,
    readonly bodies: BodyStore,
    readonly state: StateStore,
  ) {}

  get isConnected(): boolean {
    return this.connection.link.isUp;
  }

  async append(append: Append): Promise<Appended> {
    const { server, connection } = this;
    const { conversationId, engineId } = append;
    const after = append.after.cursor;
    const event = checkedEvent(append, connection.clock, connection.ids);
    const json = JSON.stringify(event);
    const steps: AppendSteps = {
      write: () => request(connection, () => server.write(json, after, engineId), 'acknowledgement'),
      entryAfter: (cursor) =>
        this.look(conversationId, (events) => events.find((entry) => isAfter(entry.cursor, cursor))),
      lastEntry: () => this.look(conversationId, (events) => events.at(-1)),
    };
    const cursor = await this.patiently(
      (attempt) => tryAppend(steps, { eventId: event.id, after }, attempt),
      append,
    );
    return cursor === 'conflict' ? cursor : { conversationId, cursor, bytes: Buffer.byteLength(json), event };
  }

  head(conversationId: string, patience?: Patience): Promise<StoredEvent | undefined> {
    return this.patiently(() => this.look(conversationId, (events) => events.at(-1)), patience);
  }

  lastEntry(conversationId: string, patience?: Patience): Promise<StoredEvent | undefined> {
    return this.head(conversationId, patience);
  }

  async read(conversationId: string, after: Position = START, patience?: Patience): Promise<StoredEvent[]> {
    const head = await this.head(conversationId, patience);
    return head ? this.readUpTo(head, after, patience) : [];
  }

  async readUpTo(last: StoredEvent, after: Position, patience?: Patience): Promise<StoredEvent[]> {
    if (!isAfter(last.cursor, after.cursor)) return [];
    if (isTombstone(last)) return [last];
    const { conversationId } = last;
    return this.patiently(async () => {
      const read = await this.look(conversationId, (events) =>
        events.filter(isWithin(after.cursor, last.cursor)),
      );
      if (read.at(-1)?.cursor !== last.cursor) throw leaderIsBehind(conversationId);
      return read;
    }, patience);
  }

  async *between(after: Cursor, upTo: Cursor, conversationId?: string): AsyncGenerator<StoredEvent> {
    const { events } = this.server;
    const find = () =>
      (conversationId ? events.of(conversationId) : events.all).filter(isWithin(after, upTo));
    yield* await request(this.connection, find);
  }

  info(): Promise<LogInfo> {
    const { identity, events } = this.server;
    return request(this.connection, () => {
      const { end, all, bytes, conversations } = events;
      return { identity, end, events: all.length, bytes, conversations };
    });
  }

  async takeWakeUps(engineId: string, handle: (wakeUp: WakeUp) => void, signal: AbortSignal): Promise<void> {
    const leave = this.server.wakeUps.join({ engineId, link: this.connection.link, handle });
    if (!signal.aborted) await once(signal, 'abort');
    leave();
  }

  private look<T>(conversationId: string, pick: (events: readonly StoredEvent[]) => T): Promise<T> {
    return request(this.connection, () => pick(this.server.events.readableOf(conversationId)));
  }

  private patiently<T>(work: (attempt: number) => Promise<T>, patience?: Patience): Promise<T> {
    return retryThroughOutage(work, patience, this.connection.clock);
  }
}
