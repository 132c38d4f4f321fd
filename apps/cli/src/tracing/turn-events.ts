import { sumBy } from 'es-toolkit/math';
import { LRUCache } from 'lru-cache';
import { positionBefore, positionOf, START } from '@threadlog/log';
import type { Log, Position, StoredEvent } from '@threadlog/log';
import { isKnownEvent } from '@threadlog/events';
import type { ThreadlogEvent } from '@threadlog/events';

type Stored = StoredEvent<ThreadlogEvent>;

/** The events of a conversation's open turns that this process was handed, with none missed up to `version`. */
interface Unbroken {
  version: number;
  events: Stored[];
  bytes: number;
}

const REMEMBERED_TURNS = 50_000;
const KEPT_BYTES = { maxSize: 64 * 1024 * 1024, maxEntrySize: 8 * 1024 * 1024 };

const keyOf = ({ conversationId, event }: Stored, turnId = event.turnid) => `${conversationId} ${turnId}`;

/** Gives a turn's events at its end. It reads the log for one that it did not see whole, as after a restart. */
export class TurnEvents {
  /** The position before each open turn's message. Without it, the conversation is read from its start. */
  private readonly starts = new LRUCache<string, Position>({ max: REMEMBERED_TURNS });
  private readonly byConversation = new LRUCache<string, Unbroken>({
    ...KEPT_BYTES,
    sizeCalculation: ({ bytes }) => bytes,
  });

  constructor(private readonly log: Pick<Log, 'readUpTo'>) {}

  /** It must be told of every event that the subscriber is handed, also one that is handed out again. */
  saw(stored: Stored): void {
    const { conversationId, event } = stored;
    if (event.type === 'MessageReceived') this.starts.set(keyOf(stored), positionBefore(positionOf(stored)));
    const before = this.byConversation.get(conversationId);
    const follows = before?.version === event.version - 1 && event.type !== 'ConversationErased';
    const { events, bytes }: Omit<Unbroken, 'version'> = follows ? before : { events: [], bytes: 0 };
    const isOfOpenTurn = this.starts.has(keyOf(stored));
    if (isOfOpenTurn) events.push(stored);
    this.keep(conversationId, {
      version: event.version,
      events,
      bytes: bytes + (isOfOpenTurn ? stored.bytes : 0),
    });
    // These messages get no thread, so no end of one will come to forget them.
    if (event.type === 'MessageJoined') this.forget(stored, event.data.message_id);
    if (event.type === 'MessageWithdrawn') this.forget(stored);
  }

  async upTo(end: Stored): Promise<ThreadlogEvent[]> {
    const ofTurn = (all: StoredEvent[] = []) =>
      all
        .map(({ event }) => event)
        .filter(isKnownEvent)
        .filter(({ turnid }) => turnid === end.event.turnid);
    const seen = ofTurn(this.byConversation.get(end.conversationId)?.events);
    if (seen[0]?.type === 'MessageReceived') return seen;
    return ofTurn(await this.log.readUpTo(end, this.starts.get(keyOf(end)) ?? START));
  }

  forget(end: Stored, turnId = end.event.turnid): void {
    this.starts.delete(keyOf(end, turnId));
    const kept = this.byConversation.get(end.conversationId);
    if (!kept) return;
    const events = kept.events.filter(({ event }) => event.turnid !== turnId);
    this.keep(end.conversationId, { ...kept, events, bytes: sumBy(events, ({ bytes }) => bytes) });
  }

  private keep(conversationId: string, unbroken: Unbroken): void {
    if (unbroken.events.length === 0) this.byConversation.delete(conversationId);
    else this.byConversation.set(conversationId, unbroken);
  }
}
