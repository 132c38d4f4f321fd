import { Body, Controller, Headers, HttpCode, HttpException, Param, Post } from '@nestjs/common';
import { ApiBody, ApiHeader, ApiOkResponse, ApiOperation, ApiTags } from '@nestjs/swagger';
import { z } from 'zod';
import { deriveId } from '@threadlog/events';
import type { Caller } from '@threadlog/events';
import { CurrentCaller } from '../auth/auth.guard';
import { RateLimit } from '../auth/rate-limit';
import { UuidPipe } from '../http/validation';
import { readFacts } from './read-facts';
import { Recorder } from './recorder';
import type { Receipt } from './recorder';
import { Refusal } from './refusal';
import { parseRequest, recordRequest } from './request';

const schema: object = z.toJSONSchema(recordRequest, { io: 'input', target: 'openapi-3.0' });

@ApiTags('Conversations')
@Controller('api/conversations')
export class RecorderController {
  constructor(
    private readonly recorder: Recorder,
    private readonly rateLimit: RateLimit,
  ) {}

  @Post(':id/events')
  @HttpCode(200)
  @ApiOperation({ summary: 'Record events from an outside agent loop' })
  @ApiBody({ schema })
  @ApiHeader({
    name: 'idempotency-key',
    required: false,
    description: 'Tells apart two requests with the same body, which otherwise count as one.',
  })
  @ApiOkResponse({
    description: 'The events are in the log: `{conversation_id, turn_id, version, appended}`.',
  })
  async record(
    @CurrentCaller() caller: Caller,
    @Param('id', UuidPipe) conversationId: string,
    @Body() body: unknown,
    @Headers('idempotency-key') idempotencyKey = '',
  ): Promise<Receipt> {
    this.rateLimit.take(caller, 'recording');
    try {
      const request = parseRequest(body);
      const requestKey = deriveId(idempotencyKey, JSON.stringify(body));
      const facts = readFacts(request, { conversationId, requestKey, now: Date.now() });
      return await this.recorder.record(caller, conversationId, facts);
    } catch (error) {
      throw error instanceof Refusal ? new HttpException(error.message, error.status) : error;
    }
  }
}
