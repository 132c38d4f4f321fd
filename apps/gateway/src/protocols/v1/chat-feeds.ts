import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import type { ChatFrame } from '@threadlog/api/client';
import { NatsLog } from '@threadlog/log-nats';
import type { Cursor, StoredEvent } from '@threadlog/log';
import { isCopy, ownerOf } from '@threadlog/events';
import type { Caller, Delta, EventType, ProgressReport, ThreadlogEvent } from '@threadlog/events';
import { endingOf, endsOpenTurn, NEW_TURN, TurnFollower } from '@threadlog/turn';
import { cursorAt, isAfter, isBefore, justBefore, laterOf, sequenceOf } from '@threadlog/log';
import { REQUEST_PATIENCE } from '../../conversations/conversations';
import { ONE_TRY, PastEvents } from '../../conversations/past-events';
import { DeltaOrder } from '../../feeds/delta-order';
import type { Frame, StreamBody } from '../../feeds/event-stream';
import type { Arrival } from '../../feeds/inbox';
import { LogTail } from '../../feeds/log-tail';
import { ProgressOrder } from '../../feeds/progress-order';
import { publicEvent } from '../../feeds/public-items';
import { UserReplay } from '../../feeds/user-replay';
import { GatewaySettings } from '../../settings';
import { framesBesideTurn, framesWithId, framesWithoutId } from './frames';
import type { ChatView } from './frames';

/** A client has had the first `frames` frames of the event at `cursor`, and all before. */
interface Place {
  cursor: Cursor;
  frames: number;
}

type Start = Place & {
  isResumed: boolean;
  isForEndUser: boolean;
  /** Absent for a stream that resumes: its client has had some of the text, and no frame says how much. */
  askForText?: (conversationId?: string) => void;
};

/** What one stream knows of one conversation. */
interface Followed {
  order: DeltaOrder;
  progress: ProgressOrder;
  isHidden?: boolean;
  /** The last event that it has passed. */
  last?: StoredEvent;
  open?: ChatView & { turnId: string };
}

/** These may belong to another turn than the open one. */
const BESIDE_TURN: EventType[] = ['MessageReceived', 'MessageWithdrawn', 'ActionResultLate'];
const ALL_FRAMES = 99;
const CONVERSATIONS_PER_STREAM = 256;

const idOf = ({ cursor, frames }: Place) => `${sequenceOf(cursor)}:${frames}`;
const named = (data: ChatFrame, id?: string): Frame<ChatFrame> => ({ id, event: data.type, data });

function placeOf(id = ''): Place | undefined {
  const [, sequence, frames] = /^(\d{1,15}):(\d{1,2})$/.exec(id) ?? [];
  return sequence === undefined ? undefined : { cursor: cursorAt(Number(sequence)), frames: Number(frames) };
}

const isBesideTurn = ({ type, data }: ThreadlogEvent) =>
  BESIDE_TURN.includes(type) || ('late' in data && data.late === true);

/** Only a turn's past tells whether it has no answer because a person will write one. */
function needsPast(event: ThreadlogEvent): boolean {
  if (event.type === 'ThreadCompleted') return event.data.response === null;
  return event.type !== 'ThreadStarted' && !endingOf(event);
}

/** How many of an event's frames the client has had. */
function framesHad(start: Place, cursor: Cursor): number {
  if (cursor === start.cursor) return start.frames;
  return isBefore(cursor, start.cursor) ? ALL_FRAMES : 0;
}

/** v1's stream of all of one user's conversations. */
@Injectable()
export class ChatFeeds {
  constructor(
    private readonly log: NatsLog,
    private readonly tail: LogTail,
    private readonly replay: UserReplay,
    private readonly past: PastEvents,
    private readonly settings: GatewaySettings,
  ) {}

  async open(
    caller: Caller,
    lastEventId: string | undefined,
    stream: AbortController,
  ): Promise<StreamBody<ChatFrame>> {
    const { end, identity } = await this.log.info();
    const asked = placeOf(lastEventId);
    // As in v1, an id that means nothing here is ignored.
    const isResumed = asked !== undefined && !isAfter(asked.cursor, end);
    const place = isResumed ? asked : { cursor: end, frames: ALL_FRAMES };
    const { inbox, from } = await this.tail.listen({ owner: caller }, stream);
    const catchesUp = !isResumed && !this.settings.THREADLOG_V1_PAGE;
    const askForText = catchesUp ? this.tail.askerForText(caller, inbox) : undefined;
    askForText?.();
    this.tail.askerForProgress(caller, inbox)();
    const start = { ...place, isResumed, isForEndUser: caller.endUser !== undefined, askForText };
    const replayAfter = start.frames === ALL_FRAMES ? start.cursor : justBefore(start.cursor);
    const missed = this.replay.between(
      caller,
      { logIdentity: identity, after: replayAfter, upTo: from },
      stream,
    );
    return {
      frames: this.frames(start, from, [missed, inbox]),
      headers: { 'threadlog-stream-start': idOf(start) },
    };
  }

  private async *frames(start: Start, liveFrom: Cursor, sources: AsyncIterable<Arrival>[]) {
    // An id with no data is no event, but lets a client that is cut before its first one resume.
    yield { id: idOf(start) };
    const conversations = new LRUCache<string, Followed>({
      maxSize: CONVERSATIONS_PER_STREAM,
      sizeCalculation: () => 1,
    });
    let position = liveFrom;
    for (const source of sources) {
      for await (const arrival of source) {
        // A page would take a copied reply or gate for news.
        if ('event' in arrival && isCopy(arrival.event)) continue;
        if ('user_id' in arrival) {
          yield named({ type: 'response', content: arrival.text, thread_id: arrival.conversation_id });
          continue;
        }
        const item = 'report' in arrival ? arrival.report : arrival;
        const conversationId = 'event' in item ? item.conversationId : item.conversation_id;
        // Once the cache is full, this may be a conversation that was pushed out, whose text would then come twice.
        const ask = conversations.size < CONVERSATIONS_PER_STREAM ? start.askForText : undefined;
        const followed =
          conversations.get(conversationId) ??
          (await this.follow(item, position, new DeltaOrder(ask && (() => ask(conversationId)))));
        conversations.set(conversationId, followed);
        if ('event' in arrival) {
          position = laterOf(position, arrival.cursor);
          yield* this.ofEvent(arrival, followed, start);
          continue;
        }
        if ('report' in arrival) {
          yield* this.ofReport(arrival.report, followed, start);
          continue;
        }
        const delta = followed.order.admit(arrival);
        if (delta) yield* this.ofDelta(delta, followed, start);
      }
    }
  }

  /** A delta or a report may be the first that a stream hears of a conversation. Its last event is then past, or on its way. */
  private async follow(
    first: StoredEvent | Delta | ProgressReport,
    position: Cursor,
    order: DeltaOrder,
  ): Promise<Followed> {
    const progress = new ProgressOrder(this.past);
    if ('event' in first) return { order, progress, isHidden: await this.isHidden(first, position) };
    const head = await this.log.head(first.conversation_id, REQUEST_PATIENCE);
    const isHidden = head?.event.hidden;
    if (!head || isAfter(head.cursor, position)) return { order, progress, isHidden };
    order.afterEvent(head.event as ThreadlogEvent);
    progress.afterEvent(head.event as ThreadlogEvent);
    return { order, progress, isHidden, last: head };
  }

  /** A live event says so itself. One that is replayed may be from before its conversation was hidden. */
  private async isHidden({ conversationId, cursor, event }: StoredEvent, position: Cursor) {
    if (isAfter(cursor, position)) return event.hidden;
    const share = this.log.shareOf(ownerOf(event), REQUEST_PATIENCE);
    const last = await share.run(() => this.log.lastEntry(conversationId, ONE_TRY));
    return last && 'event' in last && last.event.hidden;
  }

  private async *ofEvent(entry: StoredEvent, followed: Followed, start: Start) {
    followed.isHidden ||= entry.event.hidden;
    const whole = followed.isHidden ? undefined : await this.past.whole(entry);
    if (!whole) return;
    const event = start.isForEndUser ? publicEvent(whole) : whole;
    followed.last = entry;
    const { cursor } = entry;
    const had = framesHad(start, cursor);
    const numbered = (frames: ChatFrame[]) =>
      frames.map((frame, index) => named(frame, idOf({ cursor, frames: index + 1 }))).slice(had);
    if (event.turnid && !isBesideTurn(event)) {
      const view = await this.viewOf(
        event.turnid,
        followed,
        start,
        needsPast(event) ? event.version - 1 : 0,
        entry,
      );
      const changes = view.follower.next({ event });
      if (had === 0) yield* framesWithoutId(changes, view).map((frame) => named(frame));
      yield* numbered(framesWithId(event, changes, view));
    } else yield* numbered(framesBesideTurn(event));
    if (endsOpenTurn(event)) followed.open = undefined;
    for (const delta of followed.order.afterEvent(event)) yield* this.ofDelta(delta, followed, start);
    for (const report of followed.progress.afterEvent(event)) yield* this.ofReport(report, followed, start);
  }

  private async *ofReport(report: ProgressReport, followed: Followed, start: Start) {
    const { last, isHidden } = followed;
    if (isHidden) return;
    if (!last) return followed.progress.hold(report);
    const progress = await followed.progress.admit(report, last);
    if (!progress) return;
    const view = await this.viewOf(progress.turn_id, followed, start, last.event.version, last);
    yield* framesWithoutId(view.follower.next({ progress }), view).map((frame) => named(frame));
  }

  private async *ofDelta(delta: Delta, followed: Followed, start: Start) {
    const { last } = followed;
    if (!last || followed.isHidden || this.settings.THREADLOG_V1_PAGE) return;
    const view = await this.viewOf(delta.turn_id, followed, start, last.event.version, last);
    yield* framesWithoutId(view.follower.next({ delta }), view).map((frame) => named(frame));
  }

  /** A stream that joins in mid-turn first reads the turn up to `version`. */
  private async viewOf(
    turnId: string,
    followed: Followed,
    { isResumed }: Start,
    version: number,
    last: StoredEvent,
  ) {
    if (followed.open?.turnId === turnId) return followed.open;
    const turn = version > 0 ? await this.past.turnAt(version, turnId, last) : NEW_TURN;
    const missedStarts = isResumed
      ? undefined
      : new Set(turn.calls.filter(({ status }) => status === 'running').keys());
    const follower = new TurnFollower(turn, { joinsMidway: true });
    const servesV1Page = this.settings.THREADLOG_V1_PAGE;
    followed.open = { turnId, thread_id: last.conversationId, servesV1Page, follower, missedStarts };
    return followed.open;
  }
}
