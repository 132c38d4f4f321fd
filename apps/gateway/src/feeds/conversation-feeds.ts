import { Injectable } from '@nestjs/common';
import { isAfter, positionOf } from '@threadlog/log';
import type { Position, StoredEvent } from '@threadlog/log';
import { endsThread, maySee, ownerOf } from '@threadlog/events';
import type { Caller, CallProgress, Delta, ProgressReport, ThreadlogEvent } from '@threadlog/events';
import { endingOf, turnFrom } from '@threadlog/turn';
import { Conversations } from '../conversations/conversations';
import { Messages } from '../conversations/messages';
import type { OutgoingMessage } from '../conversations/messages';
import { PastEvents } from '../conversations/past-events';
import { DeltaOrder } from './delta-order';
import type { Inbox } from './inbox';
import { LogTail } from './log-tail';
import { OpenStreams } from './open-streams';
import { ProgressOrder } from './progress-order';
import { isPublicDelta, publicEvent } from './public-items';

export type FeedItem = { event: ThreadlogEvent } | { delta: Delta } | { progress: CallProgress };

export interface Feed {
  /** The last event when the feed was opened. Nothing after it is missed. */
  head: StoredEvent;
  /** The events after a position, past and then live, with deltas and progress in their places. Call it once. */
  after: (start: Position) => AsyncGenerator<FeedItem>;
}

export interface TurnFeed {
  conversationId: string;
  turnId: string;
  /** The conversation's, from the turn's start or before. If the message is a steer, its host's past follows it. */
  items: AsyncIterable<FeedItem>;
  /** A pause before this version may be over already. */
  pastUpTo: number;
}

export function isOfTurn(item: FeedItem, turnId: string): boolean {
  if ('delta' in item) return item.delta.turn_id === turnId;
  if ('progress' in item) return item.progress.turn_id === turnId;
  return item.event.turnid === turnId || item.event.type === 'ConversationErased';
}

/** The turn that a message is to join, if this event is that message and a steer. */
export const hostOf = (event: ThreadlogEvent, messageId: string) =>
  event.type === 'MessageReceived' && event.turnid === messageId ? event.data.steers : undefined;

/** One turn's items, up to its end or its conversation's erasure. A steer's go on with the turn that it joins. */
export async function* ofTurn(items: AsyncIterable<FeedItem>, messageId: string): AsyncGenerator<FeedItem> {
  let turnId = messageId;
  for await (const item of items) {
    if ('event' in item) turnId = turnFrom(item.event, turnId);
    if (!isOfTurn(item, turnId)) continue;
    yield item;
    if ('event' in item && endingOf(item.event)) return;
  }
}

async function* shownTo(
  caller: Caller,
  items: AsyncIterable<FeedItem>,
  stream: AbortController,
): AsyncGenerator<FeedItem> {
  for await (const item of items) {
    // Its owner has just hidden the conversation.
    if ('event' in item && !maySee(caller, ownerOf(item.event))) return stream.abort();
    if (!caller.endUser) yield item;
    else if ('event' in item) yield { event: publicEvent(item.event) };
    else if ('progress' in item || isPublicDelta(item.delta)) yield item;
  }
}

async function* admitted(order: ProgressOrder, report: ProgressReport, last: StoredEvent): AsyncGenerator<FeedItem> {
  const progress = await order.admit(report, last);
  if (progress) yield { progress };
}

@Injectable()
export class ConversationFeeds {
  constructor(
    private readonly conversations: Conversations,
    private readonly messages: Messages,
    private readonly past: PastEvents,
    private readonly streams: OpenStreams,
    private readonly tail: LogTail,
  ) {}

  async open(caller: Caller, conversationId: string, stream: AbortController): Promise<Feed> {
    const owner = ownerOf((await this.conversations.head(caller, conversationId)).event);
    const { inbox } = await this.tail.listen({ owner, conversationId }, stream);
    const head = await this.conversations.head(caller, conversationId);
    return { head, after: (start) => shownTo(caller, this.items(start, head, inbox), stream) };
  }

  /** Sends a message, and gives the conversation from there on, also if it was sent before. */
  async send(
    caller: Caller,
    message: OutgoingMessage & { conversationId: string },
    stream: AbortController,
  ): Promise<TurnFeed> {
    const { conversationId } = message;
    const feed = await this.open(caller, conversationId, stream);
    const { messageId, isNew } = await this.messages.send(caller, message);
    const start = isNew ? positionOf(feed.head) : await this.past.startBefore(messageId, feed.head);
    return this.turnFeed(caller, feed, messageId, start, stream);
  }

  /** Gives the conversation from the start of one of its turns. */
  async replay(
    caller: Caller,
    conversationId: string,
    turnId: string,
    stream: AbortController,
  ): Promise<TurnFeed> {
    const feed = await this.open(caller, conversationId, stream);
    return this.turnFeed(caller, feed, turnId, await this.past.startOfTurn(feed.head, turnId), stream);
  }

  private turnFeed(caller: Caller, feed: Feed, turnId: string, start: Position, stream: AbortController): TurnFeed {
    const { conversationId, event } = feed.head;
    const pastOfHost = (hostId: string, steer: ThreadlogEvent) =>
      shownTo(caller, this.turnBefore(caller, hostId, steer, stream), stream);
    async function* items(): AsyncGenerator<FeedItem> {
      for await (const item of feed.after(start)) {
        yield item;
        const hostId = 'event' in item && hostOf(item.event, turnId);
        if (hostId) yield* pastOfHost(hostId, item.event);
      }
    }
    return { conversationId, turnId, items: items(), pastUpTo: event.version };
  }

  private async *turnBefore(
    caller: Caller,
    turnId: string,
    { subject: conversationId, version }: ThreadlogEvent,
    stream: AbortController,
  ): AsyncGenerator<FeedItem> {
    const head = await this.conversations.head(caller, conversationId);
    const pages = this.past.pages(await this.past.startBefore(turnId, head), head);
    for await (const entry of this.streams.oneByOne(stream, pages)) {
      const event = await this.past.whole(entry);
      if (event && event.version >= version) return;
      if (event?.turnid === turnId) yield { event };
    }
  }

  private async *items(start: Position, head: StoredEvent, inbox: Inbox): AsyncGenerator<FeedItem> {
    const askForText = this.tail.askerForText(ownerOf(head.event), inbox);
    const order = new DeltaOrder(() => askForText(head.conversationId));
    const progress = new ProgressOrder(this.past);
    for await (const entry of this.streams.oneByOne(inbox.stream, this.past.pages(start, head))) {
      const event = await this.past.whole(entry);
      if (!event) continue;
      yield { event };
      if (event.type === 'ConversationErased') return;
      order.afterEvent(event);
      progress.afterEvent(event);
    }
    order.afterEvent(head.event as ThreadlogEvent);
    progress.afterEvent(head.event as ThreadlogEvent);
    const isAtRest = head.event.type === 'ConversationStarted' || endsThread(head.event);
    if (!isAtRest) {
      order.askUnlessJustAsked();
      this.tail.askerForProgress(ownerOf(head.event), inbox)(head.conversationId);
    }

    let last = head;
    for await (const arrival of inbox) {
      if ('report' in arrival) {
        yield* admitted(progress, arrival.report, last);
        continue;
      }
      if (!('event' in arrival)) {
        const delta = 'kind' in arrival && order.admit(arrival);
        if (delta) yield { delta };
        continue;
      }
      const event = isAfter(arrival.cursor, head.cursor) && (await this.past.whole(arrival));
      if (!event) continue;
      yield { event };
      if (event.type === 'ConversationErased') return;
      last = arrival;
      for (const delta of order.afterEvent(event)) yield { delta };
      for (const report of progress.afterEvent(event)) yield* admitted(progress, report, last);
    }
  }
}
