import { Injectable, NotFoundException } from '@nestjs/common';
import { isAfter, positionBefore, positionOf, START } from '@threadlog/log';
import { FEW_EVENTS, NatsLog } from '@threadlog/log-nats';
import type { Cursor, LogEntry, Position, StoredEvent } from '@threadlog/log';
import { isKnownEvent, ownerOf } from '@threadlog/events';
import type { ThreadlogEvent } from '@threadlog/events';
import { placeOfTurn, placeUpTo } from '@threadlog/history';
import { evolve, NEW_TURN, turnFrom } from '@threadlog/turn';
import type { FollowedTurn } from '@threadlog/turn';
import { REQUEST_PATIENCE } from './conversations';
import { Tables } from './tables';
import { UnderWay } from './under-way';

/** For a read in a share, which itself tries again, and has no turn while it pauses. */
export const ONE_TRY = { patienceMs: 0 };

const areFew = (after: Position, last: StoredEvent) => last.event.version - after.version <= FEW_EVENTS;

/** Reads stretches of the log that may be too long to hold in memory. Each read is in the share of the events' owner. */
@Injectable()
export class PastEvents {
  // All the streams that follow a conversation want the same of it at the same time.
  private readonly bodies = new UnderWay<Cursor, ThreadlogEvent | undefined>();
  private readonly turns = new UnderWay<string, FollowedTurn>();

  constructor(
    private readonly log: NatsLog,
    private readonly tables: Tables,
  ) {}

  /** A conversation's events after a position, with their whole data. Take them without waiting for a client. */
  async *read(after: Position, last: StoredEvent): AsyncGenerator<ThreadlogEvent> {
    const pages = areFew(after, last)
      ? this.pages(after, last)
      : this.shareOf(last).entriesToGather(after, last);
    for await (const page of pages) {
      for (const entry of page) {
        const event = await this.whole(entry);
        if (event) yield event;
      }
    }
  }

  /** As `read`, for a stream, which may stall and counts what it keeps. An entry may still need `whole`. */
  async *pages(after: Position, last: StoredEvent): AsyncGenerator<LogEntry[]> {
    if (!isAfter(last.cursor, after.cursor)) return;
    const share = this.shareOf(last);
    if (areFew(after, last)) yield await share.run(() => this.log.readUpTo(last, after, ONE_TRY));
    else yield* share.entries(after, last);
  }

  /** Undefined for an entry that cannot be read. An event of a later release passes as it is. */
  async whole(entry: LogEntry): Promise<ThreadlogEvent | undefined> {
    if (!('event' in entry)) return undefined;
    const isCut = isKnownEvent(entry.event) && entry.event.data.data_ref !== undefined;
    if (!isCut) return entry.event as ThreadlogEvent;
    return this.bodies.join(entry.cursor, () => this.shareOf(entry).run(() => this.load(entry)));
  }

  /** A position at a version or not far before it. The tables only shorten the way, so it can do without them. */
  async startNear(head: StoredEvent, version: number): Promise<Position> {
    if (version >= head.event.version) return positionOf(head);
    if (version <= FEW_EVENTS) return START;
    return (await this.tables.ifAvailable((db) => placeUpTo(db, head.conversationId, version))) ?? START;
  }

  /** A position before a turn's message, perhaps some turns before. It too can do without the tables. */
  async startBefore(turnId: string, { conversationId, event }: StoredEvent): Promise<Position> {
    if (event.version <= FEW_EVENTS) return START;
    // A turn that the tables lack comes after all that they have.
    const place = await this.tables.ifAvailable(
      async (db) =>
        (await placeOfTurn(db, conversationId, turnId)) ?? placeUpTo(db, conversationId, event.version),
    );
    return place ? positionBefore(place) : START;
  }

  /** A turn as it stood at a version, which `last` has reached. For a steer, its host from where it joined. */
  turnAt(version: number, turnId: string, last: StoredEvent): Promise<FollowedTurn> {
    return this.turns.join(`${last.conversationId} ${turnId} ${version}`, () =>
      this.fold(version, turnId, last),
    );
  }

  /** The position directly before a turn's message. */
  async startOfTurn(head: StoredEvent, turnId: string): Promise<Position> {
    const place = await this.tables.find((db) => placeOfTurn(db, head.conversationId, turnId), head);
    if (!place) throw new NotFoundException('turn_id names no turn of this conversation.');
    return positionBefore(place);
  }

  private async fold(version: number, turnId: string, last: StoredEvent): Promise<FollowedTurn> {
    const start = await this.startBefore(turnId, last);
    const hasNotBegun = version <= start.version + 1;
    if (hasNotBegun) return NEW_TURN;
    let [turn, followedId] = [NEW_TURN, turnId];
    for await (const event of this.read(start, last)) {
      if (event.version > version) break;
      followedId = turnFrom(event, followedId);
      if (event.turnid === followedId) turn = evolve(turn, event);
      if (turn.ending) break;
    }
    return turn;
  }

  private async load(entry: StoredEvent): Promise<ThreadlogEvent | undefined> {
    for await (const [whole] of this.log.withWholeData([entry])) {
      if (whole && 'event' in whole) return whole.event as ThreadlogEvent;
    }
    return undefined;
  }

  private shareOf({ event }: StoredEvent) {
    return this.log.shareOf(ownerOf(event), REQUEST_PATIENCE);
  }
}
