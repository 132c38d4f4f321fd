import { Body, Controller } from '@nestjs/common';
import { ApiBody } from '@nestjs/swagger';
import { deriveId, EVENT_BYTES } from '@threadlog/events';
import type { Redact } from '@threadlog/redaction';
import { redactionOf } from '@threadlog/service';
import { parseRequest, readFacts, recordRequest, redactFacts } from '../recording';
import { NotForEndUsers } from '../auth/auth.guard';
import { RateLimit } from '../auth/rate-limit';
import { RECORDED_WEIGHT, StoredBytes } from '../auth/stored-bytes';
import { Recorder } from '../conversations/recorder';
import { EXAMPLE_RECORDING } from '../http/example-bodies';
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
    private readonly stored: StoredBytes,
    settings: GatewaySettings,
  ) {
    this.redact = redactionOf(settings);
  }

  @Route('POST /api/conversations/:id/events', 'Record events from an outside agent loop', {
    gives: 'Receipt',
    header: 'idempotency-key',
  })
  @ApiBody({ schema: { ...jsonSchemaOf(recordRequest), example: EXAMPLE_RECORDING } })
  @NotForEndUsers()
  async record({ caller, id: conversationId, idempotencyKey = '', trace }: Input, @Body() body: unknown) {
    this.rateLimit.take(caller, 'recording');
    const request = parseRequest(body);
    const json = JSON.stringify(body);
    // The key tells apart two requests with the same body, which otherwise count as one.
    const requestKey = deriveId(idempotencyKey, json);
    const facts = readFacts(request, { conversationId, requestKey, now: Date.now() });
    const bytes = (Buffer.byteLength(json) + facts.length * EVENT_BYTES) * RECORDED_WEIGHT;
    await this.stored.take(caller, bytes);
    const receipt = await this.recorder.record(caller, conversationId, redactFacts(facts, this.redact), {
      unlessPaused: request.unless_paused,
      trace,
    });
    if (receipt.appended === 0) await this.stored.giveBack(caller, bytes);
    return receipt;
  }
}
