import type { ThreadlogEvent } from '@threadlog/events';
import { endingOf, turnFrom } from '@threadlog/turn';
import { hostOf, isOfTurn } from './conversation-feeds';
import type { FeedItem, TurnFeed } from './conversation-feeds';

/**
 * Which turn of a feed answers its message. That is the message's own, unless it is a steer: then it is the turn
 * that the steer is to join, its host, and its own again if the host ends first.
 */
export class MessageTrail<View> {
  /** Of the turn that is followed, which it has been given from its start. */
  view: View;
  /** The view is the host's, up to and with the steer's joining. That is no answer to the steer. */
  isBeforeSteer = false;
  waitsToJoin = false;
  private readonly messageId: string;
  private turnId: string;
  private pastUpTo: number;

  constructor(
    { turnId, pastUpTo }: TurnFeed,
    private readonly newView: (turnId: string) => View,
  ) {
    this.messageId = this.turnId = turnId;
    this.pastUpTo = pastUpTo;
    this.view = newView(turnId);
  }

  /** Takes each of the feed's items, and says whether it is for the view, which it may have replaced. */
  takes(item: FeedItem): boolean {
    const joins = 'event' in item && turnFrom(item.event, this.messageId) !== this.messageId;
    if (joins) this.waitsToJoin = false;
    else if ('event' in item) this.changeTurnAt(item.event);
    this.isBeforeSteer = this.waitsToJoin || joins;
    return isOfTurn(item, this.turnId);
  }

  /** Whether the view has caught up with this item, so that a pause in it is not over already. */
  isCurrent(item: FeedItem): boolean {
    return 'event' in item && item.event.version >= this.pastUpTo;
  }

  private changeTurnAt(event: ThreadlogEvent): void {
    const hostId = hostOf(event, this.messageId);
    if (hostId) {
      this.pastUpTo = Math.max(this.pastUpTo, event.version);
      return this.follow(hostId);
    }
    if (!this.waitsToJoin || !endingOf(event)) return;
    const endsHostOrSteer = isOfTurn({ event }, this.turnId) || event.turnid === this.messageId;
    if (endsHostOrSteer) this.follow(this.messageId);
  }

  private follow(turnId: string): void {
    this.turnId = turnId;
    this.waitsToJoin = turnId !== this.messageId;
    this.view = this.newView(turnId);
  }
}
