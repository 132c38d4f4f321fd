import { Body, Controller, Get, Headers, HttpCode, Post, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { Caller } from '@threadlog/events';
import { CurrentCaller } from '../auth/auth.guard';
import { RateLimit } from '../auth/rate-limit';
import { Messages } from '../conversations/messages';
import { Answers } from '../openapi/answers';
import { HistoryQuery, SendDto, StopDto } from './chat.dto';
import { History } from './history';
import { Threads } from './threads';

@ApiTags('Chat')
@Controller('api/chat')
export class ChatController {
  constructor(
    private readonly messages: Messages,
    private readonly history: History,
    private readonly threads: Threads,
    private readonly rateLimit: RateLimit,
  ) {}

  @Post('thread/new')
  @HttpCode(200)
  @Answers('Start a conversation, and make it the active one', 'Thread')
  newThread(@CurrentCaller() caller: Caller) {
    this.rateLimit.take(caller, 'conversation');
    return this.threads.create(caller);
  }

  @Get('threads')
  @Answers("The user's 500 most recently active conversations", 'ThreadList')
  listThreads(@CurrentCaller() caller: Caller) {
    return this.threads.list(caller);
  }

  @Post('send')
  @HttpCode(202)
  @Answers('Send a message', 'Accepted', 202)
  async send(
    @CurrentCaller() caller: Caller,
    @Body() body: SendDto,
    @Headers('idempotency-key') idempotencyKey?: string,
  ) {
    this.rateLimit.take(caller, 'message');
    const { content, agent, tools, thread_id } = body;
    const sent = await this.messages.send(caller, {
      conversationId: thread_id?.toLowerCase(),
      content,
      agent,
      tools,
      idempotencyKey,
    });
    return { message_id: sent.messageId, status: 'accepted' };
  }

  @Post('stop')
  @HttpCode(200)
  @Answers('Stop the running thread', 'Stopped')
  async stop(@CurrentCaller() caller: Caller, @Body() body: StopDto) {
    return { stopped: await this.messages.stop(caller, body.thread_id.toLowerCase()) };
  }

  @Get('history')
  @Answers('A page of whole turns, oldest first', 'HistoryPage')
  readHistory(@CurrentCaller() caller: Caller, @Query() query: HistoryQuery) {
    return this.history.page(caller, query);
  }
}
