import { Body, Controller, Get, HttpCode, Param, Post, Res } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import type { Caller } from '@threadlog/events';
import { CurrentCaller } from '../auth/auth.guard';
import { Streams } from '../openapi/answers';
import { EventStreams } from '../streams/event-stream';
import { UiChats } from './ui-chats';
import { UiChatDto } from './ui-request';

@ApiTags('AI SDK')
@Controller('api/ai-sdk/chat')
export class AiSdkController {
  constructor(
    private readonly streams: EventStreams,
    private readonly chats: UiChats,
  ) {}

  @Post()
  @HttpCode(200)
  @Streams("Send useChat's message or approvals, and get the AI SDK's UI message stream")
  post(@CurrentCaller() caller: Caller, @Body() body: UiChatDto, @Res() reply: FastifyReply) {
    return this.streams.answer(reply, (stream) => this.chats.post(caller, body, stream));
  }

  @Get(':id/stream')
  @Streams("Follow a chat's unfinished turn again; 204 if there is none")
  resume(@CurrentCaller() caller: Caller, @Param('id') chatId: string, @Res() reply: FastifyReply) {
    return this.streams.answer(reply, (stream) => this.chats.resume(caller, chatId, stream));
  }
}
