import { Controller } from '@nestjs/common';
import { NatsLog } from '@threadlog/log-nats';
import { NotForEndUsers } from '../auth/auth.guard';
import { RateLimit } from '../auth/rate-limit';
import { Conversations } from '../conversations/conversations';
import { Route } from '../http/route';
import type { Input } from '../http/route';
import { readId } from '../http/validation';

@Controller()
export class CasesController {
  constructor(
    private readonly conversations: Conversations,
    private readonly log: NatsLog,
    private readonly rateLimit: RateLimit,
  ) {}

  @Route(
    'GET /api/conversations/:id/turns/:turnId/case',
    'A completed turn as a case for `threadlog replay`',
    {
      gives: 'Case',
    },
  )
  @NotForEndUsers()
  async export({ caller, id, params }: Input) {
    const turnId = readId(params.turnId ?? '', 'turnId');
    this.rateLimit.take(caller, 'note');
    await this.conversations.head(caller, id);
    // It brings the whole runtime, which a gateway seldom needs.
    const { caseOfTurn } = await import('../conversations/turn-case.js');
    return caseOfTurn(this.log, id, turnId);
  }
}
