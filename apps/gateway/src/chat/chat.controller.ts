import { Body, Controller, Get, Headers, HttpCode, Post, Query } from '@nestjs/common';
import type { Caller } from '@threadlog/commands';
import { CurrentCaller } from '../auth/auth.guard';
import { Messages } from '../conversations/messages';
import { HistoryQuery, SendDto, StopDto } from './chat.dto';
import { History } from './history';
import { Threads } from './threads';

@Controller('api/chat')
export class ChatController {
  constructor(
    private readonly messages: Messages,
    private readonly history: History,
    private readonly threads: Threads,
  ) {}

  @Post('thread/new')
  @HttpCode(200)
  newThread(@CurrentCaller() caller: Caller) {
    return this.threads.create(caller);
  }

  @Get('threads')
  listThreads(@CurrentCaller() caller: Caller) {
    return this.threads.list(caller);
  }

  @Post('send')
  @HttpCode(202)
  async send(
    @CurrentCaller() caller: Caller,
    @Body() body: SendDto,
    @Headers('idempotency-key') idempotencyKey?: string,
  ) {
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
  async stop(@CurrentCaller() caller: Caller, @Body() body: StopDto) {
    return { stopped: await this.messages.stop(caller, body.thread_id.toLowerCase()) };
  }

  @Get('history')
  readHistory(@CurrentCaller() caller: Caller, @Query() query: HistoryQuery) {
    return this.history.page(caller, query);
  }
}
