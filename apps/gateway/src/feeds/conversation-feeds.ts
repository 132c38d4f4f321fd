import { Injectable } from '@nestjs/common';
import { isAfter, positionOf } from '@threadlog/log';
import type { Position, StoredEvent } from '@threadlog/log';
import { endsThread, HUMAN, maySee, ownerOf } from '@threadlog/events';
import type { Caller, CallProgress, Delta, ProgressReport, ThreadlogEvent } from '@threadlog/events';
import { endingOf, turnFrom } from '@threadlog/turn';
import { Conversations } from '../conversations/conversations';
import { Messages } from '../conversations/messages';
import type { OutgoingMessage } from '../conversations/messages';
import { PastEvents } from '../conversations/past-events';
import { Tables } from '../conversations/tables';
import { DeltaOrder } from './delta-order';
import type { Inbox } from './inbox';
import { LogTail } from './log-tail';
import { OpenStreams } from './open-streams';
import { ProgressOrder } from './progress-order';
import { isPublicDelta, publicEvent } from './public-items';

/** The turn that a steer is to join. */
interface Host {
  turnId: string;
  /** Its events from before the steer was sent. */
  past: () => AsyncIterable<FeedItem>;
}

export type FeedItem = { event: ThreadlogEvent; host?: Host } | { delta: Delta } | { progress: CallProgress };

export interface Feed {
  /** The last event when the feed was opened. Nothing after it is missed. */
  head: StoredEvent;
  /** The events after a position, past and then live, with deltas and progress in their places. Call it once. */
  after: (start: Position) => AsyncGenerator<FeedItem>;
}

export interface TurnFeed {
  conversationId: string;
  turnId: string;
  /** The conversation's, from the turn's start or before. */
  items: AsyncIterable<FeedItem>;
  /** A pause before this version may be over already. */
  pastUpTo: number;
}

export function isOfTurn(item: FeedItem, turnId: string): boolean {
  if ('delta' in item) return item.delta.turn_id === turnId;
  if ('progress' in item) return item.progress.turn_id === turnId;
  return item.event.turnid === turnId || item.event.type === 'ConversationErased';
}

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
  mayRead = (event: ThreadlogEvent) => maySee(caller, ownerOf(event)),
): AsyncGenerator<FeedItem> {
  for await (const item of items) {
    // Its owner has just hidden the conversation, or an agent has taken it back from the operators.
    if ('event' in item && !mayRead(item.event)) return stream.abort();
    if (!caller.endUser) yield item;
    else if ('event' in item) {
      const { event, host } = item;
      const shownHost = host && { ...host, past: () => shownTo(caller, host.past(), stream) };
      yield { event: publicEvent(event), host: shownHost };
    } else if ('progress' in item || isPublicDelta(item.delta)) yield item;
  }
}

async function* admitted(
  order: ProgressOrder,
  report: ProgressReport,
  last: StoredEvent,
): AsyncGenerator<FeedItem> {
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
    private readonly tables: Tables,
    private readonly tail: LogTail,
  ) {}

  async open(caller: Caller, conversationId: string, stream: AbortController): Promise<Feed> {
    const owner = ownerOf((await this.conversations.head(caller, conversationId)).event);
    const { inbox } = await this.tail.listen({ owner, conversationId }, stream);
    const head = await this.conversations.head(caller, conversationId);
    return { head, after: (start) => shownTo(caller, this.items(start, head, inbox), stream) };
  }

  /** As `open`, and also for an operator, for as long as a person has the conversation. */
  async openToRead(caller: Caller, conversationId: string, stream: AbortController): Promise<Feed> {
    const owner = ownerOf((await this.tables.readableHead(caller, conversationId)).event);
    const { inbox } = await this.tail.listen({ owner, conversationId }, stream);
    const head = await this.tables.readableHead(caller, conversationId);
    const isTakenBack = ({ type, data, version }: ThreadlogEvent) =>
      type === 'ConversationAssigned' && data.to !== HUMAN && version > head.event.version;
    const mayRead = (event: ThreadlogEvent) =>
      maySee(caller, ownerOf(event)) || !(event.hidden || isTakenBack(event));
    return { head, after: (start) => shownTo(caller, this.items(start, head, inbox), stream, mayRead) };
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
    return { conversationId, turnId: messageId, items: feed.after(start), pastUpTo: feed.head.event.version };
  }

  /** Gives the conversation from the start of one of its turns. */
  async replay(
    caller: Caller,
    conversationId: string,
    turnId: string,
    stream: AbortController,
  ): Promise<TurnFeed> {
    const feed = await this.open(caller, conversationId, stream);
    const items = feed.after(await this.past.startOfTurn(feed.head, turnId));
    return { conversationId, turnId, items, pastUpTo: feed.head.event.version };
  }

  private async *items(start: Position, head: StoredEvent, inbox: Inbox): AsyncGenerator<FeedItem> {
    const askForText = this.tail.askerForText(ownerOf(head.event), inbox);
    const order = new DeltaOrder(() => askForText(head.conversationId));
    const progress = new ProgressOrder(this.past);
    for await (const entry of this.streams.oneByOne(inbox.stream, this.past.pages(start, head))) {
      const event = await this.past.whole(entry);
      if (!event || !('event' in entry)) continue;
      yield this.itemOf(event, entry, inbox);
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
      yield this.itemOf(event, arrival, inbox);
      if (event.type === 'ConversationErased') return;
      last = arrival;
      for (const delta of order.afterEvent(event)) yield { delta };
      for (const report of progress.afterEvent(event)) yield* admitted(progress, report, last);
    }
  }

  private itemOf(event: ThreadlogEvent, entry: StoredEvent, { stream }: Inbox): FeedItem {
    const turnId = event.type === 'MessageReceived' && event.data.steers;
    return turnId ? { event, host: { turnId, past: () => this.turnUpTo(turnId, entry, stream) } } : { event };
  }

  private async *turnUpTo(
    turnId: string,
    last: StoredEvent,
    stream: AbortController,
  ): AsyncGenerator<FeedItem> {
    const pages = this.past.pages(await this.past.startBefore(turnId, last), last);
    for await (const entry of this.streams.oneByOne(stream, pages)) {
      const event = await this.past.whole(entry);
      if (event?.turnid === turnId) yield { event };
    }
  }
}
