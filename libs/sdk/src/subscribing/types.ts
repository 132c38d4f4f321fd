import type { EventType, ThreadlogEvent } from '@threadlog/events';

export interface SubscribeOptions<Type extends EventType = EventType> {
  /** Names the stored position. Instances with one name share the events, and must ask for the same types. */
  name: string;
  /** Every type, if absent. */
  types?: readonly Type[];
  /** Where a new name starts; 'beginning' if absent. A known name goes on from its position. */
  from?: 'beginning' | 'now' | Date;
  /** How often a handler may fail on an event before that becomes a dead letter. Default 5. */
  maxAttempts?: number;
  /** The pause after the first failure, which doubles each time up to a minute. Default 1,000. */
  retryDelayMs?: number;
  /** How long an instance may be silent before its events go to another. Default 10,000. */
  ackWaitMs?: number;
  /** Hears of failed attempts, dead letters and outages. Default `console.error`. */
  onError?: (error: Error) => void;
  /** Default NATS_URL. */
  natsUrl?: string;
  /** Default THREADLOG_NAMESPACE, or 'threadlog'. */
  namespace?: string;
}

export type EventWithOutput = ThreadlogEvent<'ActionExecuted' | 'ActionResultLate'>;

export interface Subscription {
  /** A tool's whole output, of which the event may hold only the beginning. */
  readOutput: (event: EventWithOutput) => Promise<string>;
  /** Waits up to `ackWaitMs` for running handlers, then disconnects. The position is kept. */
  close: () => Promise<void>;
}

export interface Delivery extends Pick<Subscription, 'readOutput'> {
  /** From 1, in this instance. */
  attempt: number;
  /** Aborted when the subscription closes. A handler that then throws hands its event back. */
  signal: AbortSignal;
}

export type EventHandler<Type extends EventType = EventType, Result = unknown> = (
  event: ThreadlogEvent<Type>,
  delivery: Delivery,
) => Result;

/** An event is acknowledged when the loop asks for the next. Leaving the loop closes the subscription. */
export type EventStream<Type extends EventType = EventType> = Subscription &
  AsyncIterable<ThreadlogEvent<Type>>;
