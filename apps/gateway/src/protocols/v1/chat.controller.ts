import { Controller } from '@nestjs/common';
import { rowTime } from '@threadlog/api';
import type { Thread } from '@threadlog/api/client';
import { apiTime } from '@threadlog/history';
import { AcceptsQueryToken } from '../../auth/auth.guard';
import { RateLimit } from '../../auth/rate-limit';
import { Conversations } from '../../conversations/conversations';
import { messageIn, Messages } from '../../conversations/messages';
import { Route } from '../../http/route';
import type { Input } from '../../http/route';
import { ChatFeeds } from './chat-feeds';
import { PageCommands } from './page-commands';

@Controller()
export class ChatController {
  constructor(
    private readonly conversations: Conversations,
    private readonly messages: Messages,
    private readonly commands: PageCommands,
    private readonly feeds: ChatFeeds,
    private readonly rateLimit: RateLimit,
  ) {}

  /** Needs neither an engine nor the database. */
  @Route('POST /api/chat/thread/new', 'Start a conversation, and make it the active one', { gives: 'Thread' })
  async newThread({ caller }: Input): Promise<Thread> {
    this.rateLimit.take(caller, 'conversation');
    const { conversationId: id, event } = await this.conversations.start(caller);
    const time = apiTime(rowTime(event.time));
    return {
      id,
      state: 'Idle',
      turn_count: 0,
      created_at: time,
      updated_at: time,
      thread_type: 'thread',
      channel: 'gateway',
    };
  }

  @Route('POST /api/chat/send', 'Send a message', {
    takes: 'SendDto',
    gives: 'Accepted',
    status: 202,
    header: 'idempotency-key',
  })
  async send({ caller, fields, idempotencyKey, trace }: Input<'SendDto'>) {
    this.rateLimit.take(caller, 'message');
    const message = { ...messageIn(fields), conversationId: fields.thread_id, idempotencyKey, trace };
    const { messageId } =
      (await this.commands.carryOut(caller, message)) ?? (await this.messages.send(caller, message));
    return { message_id: messageId, status: 'accepted' as const };
  }

  @Route('POST /api/chat/stop', 'Stop the running thread, or withdraw a queued message', {
    takes: 'StopDto',
    gives: 'Stopped',
  })
  async stop({ caller, fields }: Input<'StopDto'>) {
    return { stopped: await this.messages.stop(caller, fields.thread_id, fields.turn_id) };
  }

  @Route('GET /api/chat/events', "v1's frames for all the user's conversations", {
    takes: 'ChatEventsQuery',
    streams: 'ChatFrame',
    header: 'last-event-id',
  })
  @AcceptsQueryToken()
  events({ caller, fields, lastEventId, stream }: Input<'ChatEventsQuery'>) {
    return this.feeds.open(caller, fields.last_event_id || lastEventId, stream);
  }
}
