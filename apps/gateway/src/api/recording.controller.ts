import { Body, Controller } from '@nestjs/common';
import { ApiBody } from '@nestjs/swagger';
import { deriveId } from '@threadlog/events';
import { parseRequest, readFacts, recordRequest, redactFacts } from '@threadlog/recording';
import { NotForEndUsers } from '../auth/auth.guard';
import { RateLimit } from '../auth/rate-limit';
import { Recorder } from '../conversations/recorder';
import { jsonSchemaOf } from '../http/openapi';
import { Route } from '../http/route';
import type { Input } from '../http/route';
import { GatewaySettings } from '../settings';

@Controller()
export class RecordingController {
  constructor(
    private readonly recorder: Recorder,
    private readonly rateLimit: RateLimit,
    private readonly settings: GatewaySettings,
  ) {}

  @Route('POST /api/conversations/:id/events', 'Record events from an outside agent loop', {
    gives: 'Receipt',
    header: 'idempotency-key',
  })
  @ApiBody({ schema: jsonSchemaOf(recordRequest) })
  @NotForEndUsers()
  record({ caller, id: conversationId, idempotencyKey = '', trace }: Input, @Body() body: unknown) {
    this.rateLimit.take(caller, 'recording');
    const request = parseRequest(body);
    // The key tells apart two requests with the same body, which otherwise count as one.
    const requestKey = deriveId(idempotencyKey, JSON.stringify(body));
    const facts = readFacts(request, { conversationId, requestKey, now: Date.now() });
    return this.recorder.record(caller, conversationId, redactFacts(facts, this.settings.redact), {
      unlessPaused: request.unless_paused,
      trace,
    });
  }
}
