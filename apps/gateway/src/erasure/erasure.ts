import { Injectable, NotFoundException } from '@nestjs/common';
import { eraseConversation, EventLog } from '@threadlog/event-log';
import type { Caller } from '@threadlog/events';
import { REQUEST_PATIENCE } from '../conversations/conversations';
import { ProjectionWaiter } from '../conversations/projection-waiter';

@Injectable()
export class Erasure {
  constructor(
    private readonly log: EventLog,
    private readonly projection: ProjectionWaiter,
  ) {}

  /** Needs neither an engine nor the database. False if the conversation has yet to leave the tables. */
  async erase(caller: Caller, conversationId: string): Promise<boolean> {
    // A tombstone names the owner too, who can therefore ask again after an answer was lost.
    const last = await this.log.lastEntry(conversationId, REQUEST_PATIENCE);
    const isOwner = last !== undefined && 'event' in last && last.event.userid === caller.userId;
    const tombstone =
      (caller.admin || isOwner) &&
      (await eraseConversation(this.log, conversationId, 'gateway', REQUEST_PATIENCE));
    if (!tombstone) throw new NotFoundException('Thread not found.');
    return this.projection.reach(tombstone).then(
      () => true,
      () => false,
    );
  }
}
