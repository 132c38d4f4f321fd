import { BadRequestException, Controller } from '@nestjs/common';
import type { Shape } from '@threadlog/api';
import type { StoredEvent } from '@threadlog/log';
import type { Caller, ThreadlogEvent } from '@threadlog/events';
import { toolExecutionId } from '@threadlog/history';
import { AcceptsQueryToken, NotForEndUsers } from '../../auth/auth.guard';
import { PastEvents } from '../../conversations/past-events';
import { ConversationFeeds, ofTurn } from '../../feeds/conversation-feeds';
import type { FeedItem } from '../../feeds/conversation-feeds';
import type { Frame } from '../../feeds/event-stream';
import { rawEventFor } from '../../feeds/public-items';
import { Route } from '../../http/route';
import type { Input } from '../../http/route';
import { updateFrames } from './update-frames';

@Controller()
export class EventsController {
  constructor(
    private readonly feeds: ConversationFeeds,
    private readonly past: PastEvents,
  ) {}

  @Route('GET /api/conversations/:id/events', "A conversation's raw events, past and then live", {
    takes: 'EventsQuery',
    streams: 'EventFrame',
    header: 'last-event-id',
  })
  @AcceptsQueryToken()
  @NotForEndUsers()
  async events({ caller, id, fields, lastEventId, stream }: Input<'EventsQuery'>) {
    const after = versionAfter(lastEventId, fields.after) ?? 0;
    const { turn_id: turnId, live = false } = fields;
    const { head, after: itemsAfter } = await this.feeds.open(caller, id, stream);
    checkReached(head, after);
    if (!turnId)
      return { frames: rawFrames(caller, itemsAfter(await this.past.startNear(head, after)), after, live) };

    const start = await this.past.startOfTurn(head, turnId);
    if (after > 0 && (await this.past.turnAt(after, turnId, head)).ending) return undefined;
    return { frames: rawFrames(caller, ofTurn(itemsAfter(start), turnId), after, live) };
  }

  @Route(
    'GET /api/conversations/:id/state/stream',
    "When to read a conversation's state again, and the text being written",
    {
      takes: 'UpdatesQuery',
      streams: 'UpdateFrame',
      header: 'last-event-id',
    },
  )
  async updates({ caller, id, fields, lastEventId, stream }: Input<'UpdatesQuery'>) {
    const { head, after: itemsAfter } = await this.feeds.openToRead(caller, id, stream);
    const after = versionAfter(lastEventId, fields.after) ?? head.event.version;
    checkReached(head, after);
    return { frames: updateFrames(itemsAfter(await this.past.startNear(head, after)), after) };
  }
}

function versionAfter(lastEventId: string | undefined, after: number | undefined): number | undefined {
  if (!lastEventId) return after;
  if (!/^\d+$/.test(lastEventId)) throw new BadRequestException("Last-Event-ID must be an event's version.");
  return Number(lastEventId);
}

function checkReached({ event }: StoredEvent, after: number): void {
  if (after <= event.version) return;
  throw new BadRequestException(
    `Cannot go on after version ${after}: the conversation ends at ${event.version}.`,
  );
}

async function* rawFrames(
  caller: Caller,
  items: AsyncIterable<FeedItem>,
  after: number,
  isLive: boolean,
): AsyncGenerator<Frame<Shape<'EventFrame'>>> {
  for await (const item of items) {
    if ('delta' in item) {
      if (isLive) yield { event: 'delta', data: item.delta };
    } else if ('progress' in item) {
      if (isLive) yield { event: 'progress', data: { type: 'progress', data: item.progress } };
    } else if (item.event.version > after) {
      const event = rawEventFor(caller, item.event);
      yield { id: String(event.version), data: isLive ? withExecutionId(event) : event };
    }
  }
}

function withExecutionId(event: ThreadlogEvent): ThreadlogEvent & { toolexecutionid?: string } {
  const isOfCall =
    event.type === 'ActionStarted' || event.type === 'ActionExecuted' || event.type === 'ActionFailed';
  return isOfCall
    ? { ...event, toolexecutionid: toolExecutionId(event.subject, event.turnid ?? '', event.data.call_id) }
    : event;
}
