import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import type { ChatFrame } from '@threadlog/client';
import { EventLog } from '@threadlog/event-log';
import type { Delta, StoredEvent } from '@threadlog/event-log';
import type { ThreadlogEvent } from '@threadlog/events';
import { REQUEST_PATIENCE } from '../conversations/conversations';
import { PastEvents } from '../conversations/past-events';
import { ChatChunks } from './chat-chunks';
import type { Frame } from './event-stream';
import type { Arrival } from './inbox';
import { LogTail } from './log-tail';
import { UserReplay } from './user-replay';
import { v1Frames } from './v1-frames';

/** A client has had the first `frames` frames of the event at `sequence`, and all before. */
interface Place {
  sequence: number;
  frames: number;
}

const ALL_FRAMES = 99;
const CONVERSATIONS_PER_STREAM = 256;

const idOf = ({ sequence, frames }: Place) => `${sequence}:${frames}`;
const named = (data: ChatFrame, id?: string): Frame => ({ id, event: data.type, data });

function placeOf(id = ''): Place | undefined {
  const [, sequence, frames] = /^(\d{1,15}):(\d{1,2})$/.exec(id) ?? [];
  return sequence === undefined ? undefined : { sequence: Number(sequence), frames: Number(frames) };
}

/** v1's stream of all of one user's conversations. */
@Injectable()
export class ChatFeeds {
  constructor(
    private readonly log: EventLog,
    private readonly tail: LogTail,
    private readonly replay: UserReplay,
    private readonly past: PastEvents,
  ) {}

  async open(userId: string, lastEventId: string | undefined, stream: AbortController) {
    const { lastSequence } = await this.log.info();
    const asked = placeOf(lastEventId);
    // As in v1, an id that means nothing here is ignored.
    const start =
      asked && asked.sequence <= lastSequence ? asked : { sequence: lastSequence, frames: ALL_FRAMES };
    const { inbox, from } = await this.tail.listen({ userId }, stream);
    const replayAfter = start.frames === ALL_FRAMES ? start.sequence : Math.max(0, start.sequence - 1);
    const missed = this.replay.between(userId, replayAfter, from);
    return { startId: idOf(start), frames: this.frames(start, from, [missed, inbox]) };
  }

  private async *frames(
    start: Place,
    liveFrom: number,
    sources: AsyncIterable<Arrival>[],
  ): AsyncGenerator<Frame> {
    const chunks = new LRUCache<string, ChatChunks>({
      maxSize: CONVERSATIONS_PER_STREAM,
      sizeCalculation: () => 1,
    });
    let position = liveFrom;
    for (const source of sources) {
      for await (const arrival of source) {
        const conversationId = 'event' in arrival ? arrival.conversationId : arrival.conversation_id;
        const text = chunks.get(conversationId) ?? (await this.chunksFor(arrival, position));
        chunks.set(conversationId, text);
        if ('event' in arrival) {
          position = Math.max(position, arrival.sequence);
          yield* this.ofEvent(arrival, start, text);
        } else {
          yield* text.ofDelta(arrival).map((chunk) => named(chunk));
        }
      }
    }
  }

  private async *ofEvent(entry: StoredEvent, start: Place, text: ChatChunks): AsyncGenerator<Frame> {
    const event = await this.past.whole(entry);
    if (!event) return;
    const { sequence } = entry;
    const had = sequence > start.sequence ? 0 : sequence === start.sequence ? start.frames : ALL_FRAMES;
    yield* text.before(event).map((chunk) => named(chunk));
    yield* v1Frames(event)
      .map((frame, index) => named(frame, idOf({ sequence, frames: index + 1 })))
      .slice(had);
    yield* text.after(event).map((chunk) => named(chunk));
  }

  /** A delta may be the first that a stream hears of a conversation. Its last event is then past, or on its way. */
  private async chunksFor(first: StoredEvent | Delta, position: number): Promise<ChatChunks> {
    const chunks = new ChatChunks();
    const head = 'event' in first ? undefined : await this.log.head(first.conversation_id, REQUEST_PATIENCE);
    if (head && head.sequence <= position) chunks.after(head.event as ThreadlogEvent);
    return chunks;
  }
}
