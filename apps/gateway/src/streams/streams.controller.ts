import {
  BadRequestException,
  Body,
  Controller,
  Get,
  Headers,
  HttpCode,
  Param,
  Post,
  Query,
  Res,
} from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import type { Caller, ThreadlogEvent } from '@threadlog/events';
import { toolExecutionId } from '@threadlog/history';
import { AcceptsQueryToken, CurrentCaller } from '../auth/auth.guard';
import { RateLimit } from '../auth/rate-limit';
import { MessageDto } from '../chat/chat.dto';
import { PastEvents } from '../conversations/past-events';
import { UuidPipe } from '../http/validation';
import { Streams } from '../openapi/answers';
import { AgentSteps } from './agent-steps';
import { ChatFeeds } from './chat-feeds';
import { ConversationFeeds, ofTurn } from './conversation-feeds';
import type { FeedItem } from './conversation-feeds';
import { EventStreams } from './event-stream';
import type { Frame } from './event-stream';
import { ChatEventsQuery, EventsQuery } from './streams.dto';

@ApiTags('Streams')
@Controller('api')
export class StreamsController {
  constructor(
    private readonly streams: EventStreams,
    private readonly chatFeeds: ChatFeeds,
    private readonly feeds: ConversationFeeds,
    private readonly past: PastEvents,
    private readonly rateLimit: RateLimit,
  ) {}

  @Get('chat/events')
  @AcceptsQueryToken()
  @Streams("v1's frames for all the user's conversations")
  chatEvents(
    @CurrentCaller() { userId }: Caller,
    @Query() query: ChatEventsQuery,
    @Res() reply: FastifyReply,
    @Headers('last-event-id') lastEventId?: string,
  ) {
    return this.streams.answer(reply, async (stream) => {
      const { startId, frames } = await this.chatFeeds.open(
        userId,
        query.last_event_id || lastEventId,
        stream,
      );
      // An id with no data is no event, but lets a client that is cut before its first one resume.
      return {
        frames: startingWith({ id: startId }, frames),
        headers: { 'threadlog-stream-start': startId },
      };
    });
  }

  @Get('conversations/:id/events')
  @AcceptsQueryToken()
  @Streams("A conversation's raw events, past and then live")
  events(
    @CurrentCaller() caller: Caller,
    @Param('id', UuidPipe) id: string,
    @Query() query: EventsQuery,
    @Res() reply: FastifyReply,
    @Headers('last-event-id') lastEventId?: string,
  ) {
    if (lastEventId && !/^\d+$/.test(lastEventId))
      throw new BadRequestException("Last-Event-ID must be an event's version.");
    const after = Number(lastEventId || query.after || 0);
    const turnId = query.turn_id?.toLowerCase();
    return this.streams.answer(reply, async (stream) => {
      const feed = await this.feeds.open(caller, id, stream);
      if (after > feed.head.event.version) {
        throw new BadRequestException(
          `Cannot go on after version ${after}: the conversation ends at ${feed.head.event.version}.`,
        );
      }
      const start = turnId
        ? await this.past.startOfTurn(feed.head, turnId)
        : await this.past.startNear(feed.head, after);
      if (turnId && after > 0 && (await this.past.hasEndedBy(after, turnId, start, feed.head)))
        return undefined;
      const items = turnId ? ofTurn(feed.after(start), turnId) : feed.after(start);
      return { frames: rawFrames(items, after, query.live === 'true') };
    });
  }

  @Post('conversations/:id/messages')
  @HttpCode(200)
  @Streams('Send a message, and follow its turn in the agent-step protocol')
  send(
    @CurrentCaller() caller: Caller,
    @Param('id', UuidPipe) conversationId: string,
    @Body() { content, agent, tools }: MessageDto,
    @Res() reply: FastifyReply,
    @Headers('idempotency-key') idempotencyKey?: string,
  ) {
    this.rateLimit.take(caller, 'message');
    return this.streams.answer(reply, async (stream) => {
      const { items, turnId } = await this.feeds.send(
        caller,
        { conversationId, content, agent, tools, idempotencyKey },
        stream,
      );
      const error =
        'The stream was cut, and the thread goes on. Send again with the same Idempotency-Key to follow it.';
      return {
        frames: agentStepFrames(ofTurn(items, turnId)),
        whenCut: { data: { type: 'error', data: { error } } },
      };
    });
  }
}

async function* startingWith(first: Frame, rest: AsyncIterable<Frame>): AsyncGenerator<Frame> {
  yield first;
  yield* rest;
}

async function* rawFrames(
  items: AsyncIterable<FeedItem>,
  after: number,
  isLive: boolean,
): AsyncGenerator<Frame> {
  for await (const item of items) {
    if ('delta' in item) {
      if (isLive) yield { event: 'delta', data: item.delta };
    } else if (item.event.version > after) {
      yield { id: String(item.event.version), data: isLive ? withExecutionId(item.event) : item.event };
    }
  }
}

function withExecutionId(event: ThreadlogEvent): object {
  const isOfCall =
    event.type === 'ActionStarted' || event.type === 'ActionExecuted' || event.type === 'ActionFailed';
  return isOfCall
    ? { ...event, toolexecutionid: toolExecutionId(event.subject, event.turnid ?? '', event.data.call_id) }
    : event;
}

async function* agentStepFrames(items: AsyncIterable<FeedItem>): AsyncGenerator<Frame> {
  const steps = new AgentSteps();
  yield { data: { type: 'connected', data: {} } };
  for await (const item of items) yield* steps.next(item).map((data) => ({ data }));
}
