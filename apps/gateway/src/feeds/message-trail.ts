import type { ThreadlogEvent } from '@threadlog/events';
import { endingOf, isJoiningOf } from '@threadlog/turn';
import { isOfTurn } from './conversation-feeds';
import type { FeedItem, TurnFeed } from './conversation-feeds';

/**
 * Which turn of a feed answers its message. That is the message's own, unless it is a steer: then it is the turn
 * that the steer is to join, its host, and its own again if the host ends first.
 */
export class MessageTrail<View> {
  /** Of the turn that is followed. A change of turn replaces it, and the new one is given its turn from the start. */
  view: View;
  /** The item is from before the steer joined, or is its joining. That is no answer to the steer. */
  isBeforeSteer = false;
  waitsToJoin = false;
  private turnId: string;
  private pastUpTo: number;

  constructor(
    private readonly feed: TurnFeed,
    private readonly newView: (turnId: string) => View,
  ) {
    this.turnId = feed.turnId;
    this.pastUpTo = feed.pastUpTo;
    this.view = newView(feed.turnId);
  }

  /** The feed's items, and behind the steer its host's past. The fields above hold for the item that was given last. */
  async *items(): AsyncGenerator<FeedItem> {
    for await (const item of this.feed.items) {
      if ('event' in item && item.host && item.event.turnid === this.feed.turnId) {
        this.pastUpTo = Math.max(this.pastUpTo, item.event.version);
        this.follow(item.host.turnId);
        this.isBeforeSteer = true;
        yield* item.host.past();
      }
      if ('event' in item && this.waitsToJoin) this.leaveHostAt(item.event);
      const joins = 'event' in item && isJoiningOf(item.event, this.feed.turnId);
      this.isBeforeSteer = this.waitsToJoin;
      if (joins) this.waitsToJoin = false;
      yield item;
    }
  }

  isForView(item: FeedItem): boolean {
    return isOfTurn(item, this.turnId);
  }

  /** Whether the view has caught up with this item, so that a pause in it is not over already. */
  isCurrent(item: FeedItem): boolean {
    return 'event' in item && item.event.version >= this.pastUpTo;
  }

  private leaveHostAt(event: ThreadlogEvent): void {
    const { turnId: steerId } = this.feed;
    const isOfHostOrSteer = this.isForView({ event }) || event.turnid === steerId;
    if (isOfHostOrSteer && endingOf(event)) this.follow(steerId);
  }

  private follow(turnId: string): void {
    this.turnId = turnId;
    this.waitsToJoin = turnId !== this.feed.turnId;
    this.view = this.newView(turnId);
  }
}
