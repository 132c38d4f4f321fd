import { setTimeout as sleep } from 'node:timers/promises';
import { Events } from 'nats';
import type { Person } from '@threadlog/events';
import {
  Bus,
  bytesOf,
  hasReached,
  isAfter,
  justBefore,
  readable,
  sequenceOf,
  START,
  systemClock,
} from '@threadlog/log';
import type {
  Append,
  Appended,
  Cursor,
  Log,
  LogEntry,
  LogInfo,
  Patience,
  Position,
  StoredEvent,
  WakeUp,
} from '@threadlog/log';
import { append } from './append';
import { NatsBodies } from './nats-bodies';
import { connectBroker } from './connection';
import type { Broker, LogSettings } from './connection';
import { decodeEntries } from './decode';
import { entryAt, knownNextEntry, lastEntry } from './lookup';
import { LossWatch } from './losses/loss-watch';
import { readInOrder } from './ordered-reader';
import { dataRefOf, withWholeData } from './oversize';
import { OwnerIndex } from './owner-index';
import { readConversation } from './read-conversation';
import { ReadShare } from './read-share';
import { rideOutOutage, tryOnce } from './retry';
import { maxMessageBytes } from './server';
import { NatsState } from './nats-state';
import { natsWire } from './nats-wire';
import { ensureStreams, logInfo, serverWarnings } from './streams';
import { takeWakeUps } from './wake-ups';

export interface Follow {
  after: Cursor;
  conversationId?: string;
  signal?: AbortSignal;
}

/** A projector takes a part in one transaction, which PostgreSQL ends if the work on it is silent for too long. */
export const PART_BYTES = 4 * 1024 * 1024;

/** The log, on JetStream. Beside the port it has what only the services and the operator's commands need. */
export class NatsLog implements Log {
  readonly bodies: NatsBodies;
  readonly bus: Bus;
  readonly losses: LossWatch;
  private readonly owners: OwnerIndex;
  private connected = true;

  private constructor(
    /** For the modules of this lib. */
    readonly broker: Broker,
    readonly state: NatsState,
  ) {
    this.bodies = new NatsBodies(broker);
    this.bus = new Bus(natsWire(broker), broker.names.namespace, systemClock);
    this.losses = new LossWatch(this, broker.warn);
    this.owners = new OwnerIndex(broker);
    void this.watchConnection();
  }

  /** Connects, and creates the streams if they are missing. */
  static async open(settings: LogSettings, warn: (message: string) => void = () => {}): Promise<NatsLog> {
    const broker = await connectBroker(settings, warn);
    try {
      await rideOutOutage('open the log', () => ensureStreams(broker));
      for (const warning of serverWarnings(broker)) warn(warning);
      const bucket = await broker.jetstream.views.kv(broker.names.state, {
        bindOnly: true,
        allow_direct: false,
      });
      return new NatsLog(broker, new NatsState(broker, bucket));
    } catch (error) {
      await broker.nats.close();
      throw error;
    }
  }

  get isConnected(): boolean {
    return this.connected && !this.broker.nats.isClosed();
  }

  /** Anything larger must travel as a body. */
  get maxMessageBytes(): number {
    return maxMessageBytes(this.broker.nats);
  }

  /** Says that the log is full and what to do about it, if it is. */
  whyFull(): Promise<string | undefined> {
    return rideOutOutage('check the log', () => this.broker.space.problem(), { patienceMs: 0 });
  }

  async append(request: Append): Promise<Appended> {
    const stored = await append(this, request);
    if (stored !== 'conflict') this.losses.saw(stored);
    return stored;
  }

  async head(conversationId: string, patience?: Patience): Promise<StoredEvent | undefined> {
    const entry = await this.lastEntry(conversationId, patience);
    const head = entry && readable(entry);
    if (head) this.losses.saw(head);
    return head;
  }

  lastEntry(conversationId: string, patience?: Patience): Promise<LogEntry | undefined> {
    const attempt = () => lastEntry(this.broker, conversationId);
    return rideOutOutage(`read conversation ${conversationId}`, attempt, patience);
  }

  async read(conversationId: string, after: Position = START, patience?: Patience): Promise<StoredEvent[]> {
    const head = await this.head(conversationId, patience);
    return head ? this.readUpTo(head, after, patience) : [];
  }

  async readUpTo(last: StoredEvent, after: Position, patience?: Patience): Promise<StoredEvent[]> {
    if (!isAfter(last.cursor, after.cursor)) return [];
    const attempt = () => readConversation(this.broker, this.bodies, after, last);
    return rideOutOutage(`read conversation ${last.conversationId}`, attempt, patience);
  }

  /**
   * Yields the log in order, as stored, in batches of whatever has arrived, and an empty batch when idle.
   * It throws on an outage, so that the caller can check that it is still the same log before going on.
   */
  async *follow({ after, conversationId, signal }: Follow): AsyncGenerator<LogEntry[]> {
    const { names } = this.broker;
    const filter = conversationId === undefined ? undefined : names.conversation(conversationId);
    const read = { stream: names.stream, filter, after: sequenceOf(after), signal };
    for await (const batch of readInOrder(this.broker, read)) yield await decodeEntries(batch);
  }

  async *between(after: Cursor, upTo: Cursor, conversationId?: string): AsyncGenerator<LogEntry> {
    if (hasReached(after, upTo)) return;
    for await (const batch of this.follow({ after, conversationId })) {
      yield* batch.filter(({ cursor }) => !isAfter(cursor, upTo));
      // An empty batch ends it too, since the last one may have been erased.
      if (hasReached(batch.at(-1)?.cursor ?? upTo, upTo)) return;
    }
  }

  /** For reads that requests cause, of which one person may start many at once. */
  shareOf(person: Person, patience: Patience): ReadShare {
    return new ReadShare(this.broker, this.owners, person, patience);
  }

  /** Gives events that were too large for a message their whole data back, in parts of bounded size. */
  async *withWholeData(entries: readonly LogEntry[]): AsyncGenerator<LogEntry[]> {
    let part: LogEntry[] = [];
    let bytes = 0;
    for (const entry of entries) {
      const whole = dataRefOf(entry) ? await withWholeData(entry, this.bodies) : entry;
      part.push(whole);
      bytes += bytesOf(whole);
      if (bytes < PART_BYTES) continue;
      yield part;
      [part, bytes] = [[], 0];
    }
    if (part.length > 0) yield part;
  }

  entryAt(cursor: Cursor): Promise<LogEntry | undefined> {
    return tryOnce('read the log', () => entryAt(this.broker, cursor));
  }

  /** The entry at a cursor that the conversation is known to have reached, or the next if that one was removed. */
  knownEntryFrom(conversationId: string, cursor: Cursor): Promise<LogEntry> {
    return knownNextEntry(this.broker, conversationId, justBefore(cursor));
  }

  info(): Promise<LogInfo> {
    return tryOnce('read the log', () => logInfo(this.broker));
  }

  takeWakeUps(engineId: string, handle: (wakeUp: WakeUp) => void, signal: AbortSignal): Promise<void> {
    return takeWakeUps(this.broker, engineId, handle, signal);
  }

  /** Fails every request that is still being retried. */
  async close(): Promise<void> {
    const { nats } = this.broker;
    this.losses.stop();
    if (this.isConnected)
      await Promise.race([nats.flush().catch(() => {}), sleep(1000, null, { ref: false })]);
    await nats.close();
  }

  private async watchConnection(): Promise<void> {
    for await (const { type } of this.broker.nats.status()) {
      if (type === Events.Disconnect || type === Events.Reconnect) this.losses.doubt();
      if (type === Events.Disconnect) {
        this.connected = false;
        this.broker.warn('Lost the connection to NATS; reconnecting.');
      } else if (type === Events.Reconnect) {
        this.connected = true;
        this.owners.forget();
        // The server may have come back empty.
        rideOutOutage('open the log', () => ensureStreams(this.broker)).catch((error: Error) => {
          if (this.isConnected) this.broker.warn(error.message);
        });
      }
    }
  }
}
