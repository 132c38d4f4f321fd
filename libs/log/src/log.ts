import type { Append, Appended } from './append';
import type { BodyStore } from './body-store';
import type { Cursor } from './cursor';
import type { LogEntry, Position, StoredEvent } from './entries';
import type { Losses } from './losses';
import type { Patience } from './retry';
import type { StateStore } from './state-store';

export interface LogInfo {
  /** Differs between two logs of the same name, and survives a backup. */
  identity: string;
  /** The cursor of the last event that was appended. */
  end: Cursor;
  events: number;
  bytes: number;
  conversations: number;
}

/** An event that may have left work. It keeps coming back, to any engine, until one says that it is done. */
export interface WakeUp {
  conversationId: string;
  cursor: Cursor;
  isFirstDelivery: boolean;
  done(): void;
  comeBackIn(ms: number): void;
}

/**
 * The events of every conversation. In an outage a method throws LogUnavailableError: once its `patience` has run out,
 * or at once if it takes none. `test/ports` holds every version to the same rules.
 */
export interface Log {
  readonly bodies: BodyStore;
  readonly state: StateStore;
  readonly losses: Losses;
  readonly isConnected: boolean;

  /** The only way into the log. It stores the event directly after `request.after`, or not at all. */
  append(request: Append): Promise<Appended>;

  /** A conversation's last event, as it is stored. A new leader may answer with an older one for a moment. */
  head(conversationId: string, patience?: Patience): Promise<StoredEvent | undefined>;

  /** As `head`, for a caller that can deal with an unreadable event. */
  lastEntry(conversationId: string, patience?: Patience): Promise<LogEntry | undefined>;

  /** A conversation's events after a position, whole and in checked order. An erased one gives only its tombstone. */
  read(conversationId: string, after?: Position, patience?: Patience): Promise<StoredEvent[]>;

  /** As `read`, but ending at an event that the caller has already. */
  readUpTo(last: StoredEvent, after: Position, patience?: Patience): Promise<StoredEvent[]>;

  /** The entries after one cursor and up to another, as stored, of one conversation or of all. */
  between(after: Cursor, upTo: Cursor, conversationId?: string): AsyncIterable<LogEntry>;

  /** It travels in order with what the bus sends and gets, so its answer also shows that those have got through. */
  info(): Promise<LogInfo>;

  /** Hands this engine its share of the wake-ups, until aborted. An event's first goes to the engine that appended it. */
  takeWakeUps(engineId: string, handle: (wakeUp: WakeUp) => void, signal: AbortSignal): Promise<void>;
}

/** How long an engine has to answer a wake-up before it goes out again. */
export const WAKE_UP_ANSWER_MS = 4000;

/** Few wake-ups carry work that is not under way already, so they gather this long, and are answered together. */
export const WAKE_UP_GATHER_MS = 100;

/** How long one try at a request waits for the log's answer. */
export const REQUEST_TIMEOUT_MS = 2000;
