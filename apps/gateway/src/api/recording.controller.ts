import { Body, Controller } from '@nestjs/common';
import { ApiBody } from '@nestjs/swagger';
import { deriveId } from '@threadlog/events';
import type { Redact } from '@threadlog/redaction';
import { redactionOf } from '@threadlog/service';
import { parseRequest, readFacts, recordRequest, redactFacts } from '../recording';
import { NotForEndUsers } from '../auth/auth.guard';
import { RateLimit } from '../auth/rate-limit';
import { Recorder } from '../conversations/recorder';
import { jsonSchemaOf } from '../http/openapi';
import { Route } from '../http/route';
import type { Input } from '../http/route';
import { GatewaySettings } from '../settings';

@Controller()
export class RecordingController {
  private readonly redact: Redact;

  constructor(
    private readonly recorder: Recorder,
    private readonly rateLimit: RateLimit,
    settings: GatewaySettings,
  ) {
    this.redact = redactionOf(settings);
  }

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
    return this.recorder.record(caller, conversationId, redactFacts(facts, this.redact), {
      unlessPaused: request.unless_paused,
      trace,
    });
  }
}
