import { BadRequestException, Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import type { Shape } from '@threadlog/api';
import { isBefore, isTombstone, namedOutput, positionOf, START } from '@threadlog/log';
import { NatsLog } from '@threadlog/log-nats';
import type { Position, StoredEvent } from '@threadlog/log';
import { isDerivedId, isKnownEvent, ownerOf, personKey } from '@threadlog/events';
import type { Caller, TraceContext } from '@threadlog/events';
import { evolve, NOTHING_RECORDED, plan } from '../recording';
import type { Entry, Fact, PlanOptions, RecordedEvent, Recording } from '../recording';
import { Conversations, REQUEST_PATIENCE, threadNotFound } from './conversations';

interface Folded {
  recording: Recording;
  position: Position;
  /** The last event's id, which tells this log from one that was restored in its place. */
  lastId?: string;
  bytes: number;
}

const EMPTY: Folded = { recording: NOTHING_RECORDED, position: START, bytes: 1 };
const CACHE_BYTES = 64 * 1024 * 1024;
/** Only steps' texts are kept, so any other event counts for no more than this. */
const COUNTED_EVENT_BYTES = 1024;

@Injectable()
export class Recorder {
  private readonly cache = new LRUCache<string, Folded>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ bytes }) => bytes,
    ttl: 5 * 60_000,
    ttlAutopurge: true,
  });

  constructor(
    private readonly log: NatsLog,
    private readonly conversations: Conversations,
  ) {}

  async record(
    caller: Caller,
    conversationId: string,
    facts: readonly Fact[],
    { trace, ...options }: PlanOptions & { trace?: TraceContext } = {},
  ): Promise<Shape<'Receipt'>> {
    let appended = 0;
    for (;;) {
      const head = await this.headOf(caller, conversationId, facts);
      let folded = await this.foldUpTo(head);
      const { entries, lastTurnId: turn_id = null } = plan(conversationId, folded.recording, facts, options);
      let isOvertaken = false;
      for (const entry of entries) {
        const stored = await this.carryOut(withTrace(entry, trace), head, folded.position);
        isOvertaken = stored === 'conflict';
        if (stored === 'conflict') break;
        if (!stored) continue;
        folded = fold(folded, stored);
        appended++;
      }
      this.cache.set(conversationId, folded);
      if (isOvertaken) continue;
      return { conversation_id: conversationId, turn_id, version: folded.position.version, appended };
    }
  }

  /** Starts the conversation if it is new, but not for a request that will be refused. */
  private async headOf(caller: Caller, conversationId: string, facts: readonly Fact[]): Promise<StoredEvent> {
    const head = await this.conversations.visibleHead(caller, conversationId);
    if (head) return head;
    if (await this.log.head(conversationId, REQUEST_PATIENCE))
      return this.conversations.head(caller, conversationId);
    // Derived ids can be foreseen, so one user could otherwise take another's assistant conversation.
    if (isDerivedId(conversationId)) {
      throw new BadRequestException(
        'id: version 8 UUIDs are reserved. Start a conversation with a random UUID.',
      );
    }
    plan(conversationId, NOTHING_RECORDED, facts);
    return (
      (await this.conversations.create(caller, conversationId, 'thread')) ??
      this.headOf(caller, conversationId, facts)
    );
  }

  private async foldUpTo(head: StoredEvent): Promise<Folded> {
    const cached = this.cache.get(head.conversationId);
    if (cached?.lastId === head.event.id) return cached;
    const base = cached && (await this.isInLog(cached, head)) ? cached : EMPTY;
    const events = await this.log.readUpTo(head, base.position, REQUEST_PATIENCE);
    if (events.some(isTombstone)) throw threadNotFound();
    return events.reduce(fold, base);
  }

  private async isInLog({ position, lastId }: Folded, head: StoredEvent): Promise<boolean> {
    const entry = isBefore(position.cursor, head.cursor)
      ? await this.log.entryAt(position.cursor)
      : undefined;
    return entry !== undefined && 'event' in entry && entry.event.id === lastId;
  }

  private async carryOut(entry: Entry, { conversationId, event }: StoredEvent, after: Position) {
    const owner = ownerOf(event);
    if ('delta' in entry)
      return this.log.bus.publishDelta(personKey(owner), {
        ...entry.delta,
        after_version: after.version,
      });
    // The draft brings its own id, by which a retry finds it.
    const draft = await this.withStoredOutput(conversationId, entry.event);
    return this.conversations.append(
      { conversationId, ...owner, after, draft, time: draft.time },
      'recorder',
    );
  }

  private async withStoredOutput(conversationId: string, event: RecordedEvent): Promise<RecordedEvent> {
    if (event.type !== 'ActionExecuted' && event.type !== 'ActionResultLate') return event;
    const { fields, body } = namedOutput(conversationId, event.data.output);
    if (body) await this.log.bodies.putOnce(body, REQUEST_PATIENCE);
    return { ...event, data: { ...event.data, ...fields } };
  }
}

function withTrace(entry: Entry, trace?: TraceContext): Entry {
  if (!('event' in entry) || entry.event.type !== 'MessageReceived') return entry;
  return { event: { ...entry.event, data: { ...entry.event.data, ...trace } } };
}

function fold({ recording, bytes }: Folded, stored: StoredEvent): Folded {
  const { event } = stored;
  return {
    recording: isKnownEvent(event) ? evolve(recording, event) : recording,
    position: positionOf(stored),
    lastId: event.id,
    bytes:
      bytes + (event.type === 'StepCompleted' ? stored.bytes : Math.min(stored.bytes, COUNTED_EVENT_BYTES)),
  };
}
