import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Msg } from 'nats';
import { isKnownEvent, isUuid } from '@threadlog/events';
import type { ThreadlogEvent } from '@threadlog/events';
import { cursorAt, isTombstone, retry, sequenceOf, systemClock } from '@threadlog/log';
import { decodeEntry } from '../decode';
import type { LogEntry, StoredEvent } from '@threadlog/log';
import type { NatsLog } from '../nats-log';
import { TYPE_HEADER } from '../names';
import { withWholeData } from '../oversize';
import { rideOutOutage } from '../retry';
import { letterKey } from './dead-letters';
import type { DeadLetter } from './dead-letters';
import { workLane } from './lane';
import type { LaneWork } from './lane';
import { ensureLane, eventLanes, FROM_BEGINNING, retryLane, startOf } from './positions';
import type { Lane, Start, StartingPoint } from './positions';

export interface SubscriberSettings {
  name: string;
  types?: readonly string[];
  from: StartingPoint;
  maxAttempts: number;
  retryDelayMs: number;
  ackWaitMs: number;
  handle: (
    stored: StoredEvent<ThreadlogEvent>,
    delivery: { attempt: number; signal: AbortSignal },
  ) => unknown;
  /** Says that no further attempt can mend this failure, so that the event becomes a dead letter at once. */
  isFinal?: (cause: unknown) => boolean;
  onError: (error: Error) => void;
}

type Failure = Pick<DeadLetter, 'reason' | 'attempts'>;

const MAX_RETRY_DELAY_MS = 60_000;
const RECONNECT_PAUSE_MS = 500;

/** One instance of a named subscription. */
export class Subscriber {
  private readonly stopping = new AbortController();
  private readonly signal = this.stopping.signal;
  private running: Promise<void>[] = [];

  constructor(
    private readonly log: NatsLog,
    private readonly settings: SubscriberSettings,
  ) {
    setMaxListeners(0, this.signal);
  }

  /** Resolves once the position is stored: no event appended after that is missed. */
  async start(): Promise<void> {
    const { log } = this;
    const { name, from, ackWaitMs } = this.settings;
    const start = () => startOf(log, name, from);
    const lanes = eventLanes(log, name);
    const retries = retryLane(log, name);
    await rideOutOutage(`start subscriber ${name}`, async () => {
      const fixed = await start();
      for (const lane of lanes) await ensureLane(log, lane, fixed, ackWaitMs);
      await ensureLane(log, retries, FROM_BEGINNING, ackWaitMs);
    });
    this.running = [
      ...lanes.map((lane) => this.keepWorking(lane, start, (message, at) => this.onEvent(message, at))),
      this.keepWorking(
        retries,
        () => FROM_BEGINNING,
        (request) => this.onRetry(request),
      ),
    ];
  }

  /** Takes no more events, and waits for those in hand. */
  async stop(): Promise<void> {
    this.stopping.abort();
    await Promise.all(this.running);
  }

  private async keepWorking(lane: Lane, start: () => Start | Promise<Start>, handle: LaneWork['handle']) {
    const { log, signal } = this;
    const { ackWaitMs, name } = this.settings;
    for (let failures = 0; !signal.aborted;) {
      try {
        if (failures > 0) await ensureLane(log, lane, await start(), ackWaitMs);
        failures = 0;
        await workLane(log.broker, lane, { handle, ackWaitMs, signal });
      } catch (cause) {
        failures++;
        // A lost connection is reported once by the log, not by every lane.
        if (failures === 1 && log.isConnected && !signal.aborted) {
          this.report(`Subscriber ${name} was interrupted on ${lane.filter}, and will go on.`, cause);
        }
        await sleep(RECONNECT_PAUSE_MS, null, { signal }).catch(() => {});
      }
    }
  }

  private async onEvent(message: Msg, sequence: number): Promise<void> {
    const type = message.headers?.get(TYPE_HEADER);
    if (type && !this.wants(type)) return;
    await this.deliver(decodeEntry({ subject: message.subject, sequence, data: message.data }));
  }

  private async onRetry(request: Msg): Promise<void> {
    const { log } = this;
    const sequence = Number(request.string());
    const key = letterKey(this.settings.name, sequence);
    const letter = await log.state.get<DeadLetter>(key);
    if (!letter) return;
    const entry = await log.entryAt(cursorAt(sequence));
    if (!entry || (await this.deliver(entry, letter.value.attempts))) await log.state.delete(key);
  }

  private wants(type: string): boolean {
    return this.settings.types?.includes(type) ?? true;
  }

  /** False if the event became a dead letter. */
  private async deliver(entry: LogEntry, earlierAttempts = 0): Promise<boolean> {
    const failure = await this.attempt(entry);
    if (!failure || (await this.isErased(entry))) return true;
    const { name } = this.settings;
    const sequence = sequenceOf(entry.cursor);
    const letter: DeadLetter = {
      subscriber: name,
      sequence,
      conversation_id: entry.conversationId,
      type: 'event' in entry ? entry.event.type : null,
      reason: failure.reason,
      attempts: earlierAttempts + failure.attempts,
      failed_at: new Date().toISOString(),
    };
    await this.log.state.put(letterKey(name, sequence), letter);
    this.report(`Subscriber ${name} gave up on event ${sequence}. See \`threadlog dead-letters list\`.`);
    return false;
  }

  /** Only the handler's own failures count as attempts. A crash or an outage never makes a dead letter. */
  private async attempt(stored: LogEntry): Promise<Failure | undefined> {
    const { signal } = this;
    const { name, handle, isFinal, maxAttempts, retryDelayMs } = this.settings;
    const sequence = sequenceOf(stored.cursor);
    const entry = await withWholeData(stored, this.log.bodies);
    if (!('event' in entry)) {
      this.report(`Subscriber ${name} cannot read event ${sequence}: ${entry.problem}.`);
      return { reason: 'unreadable', attempts: 0 };
    }
    const { event } = entry;
    if (!isKnownEvent(event) || !this.wants(event.type)) return undefined;
    let attempts = 0;
    let hasHandlerFailed = false;
    const tryHandler = async (attempt: number) => {
      [attempts, hasHandlerFailed] = [attempt, false];
      signal.throwIfAborted();
      if (attempt > 1 && (await this.isErased(entry))) return;
      try {
        await handle({ ...entry, event }, { attempt, signal });
      } catch (cause) {
        signal.throwIfAborted();
        hasHandlerFailed = true;
        const which = `event ${sequence} (${event.type}), attempt ${attempt} of ${maxAttempts}`;
        this.report(`The handler of subscriber ${name} failed on ${which}.`, cause);
        throw cause;
      }
    };
    try {
      await retry(tryHandler, {
        clock: systemClock,
        firstPauseMs: retryDelayMs,
        longestPauseMs: MAX_RETRY_DELAY_MS,
        shouldRetry: (cause, attempt) => hasHandlerFailed && attempt < maxAttempts && !isFinal?.(cause),
        signal,
      });
      return undefined;
    } catch (error) {
      if (signal.aborted || !hasHandlerFailed) throw error;
      return { reason: 'handler_failed', attempts };
    }
  }

  private async isErased(entry: LogEntry): Promise<boolean> {
    if (isTombstone(entry) || !isUuid(entry.conversationId)) return false;
    const head = await this.log.lastEntry(entry.conversationId);
    return head !== undefined && isTombstone(head);
  }

  private report(message: string, cause?: unknown): void {
    this.settings.onError(new Error(message, cause === undefined ? undefined : { cause }));
  }
}
