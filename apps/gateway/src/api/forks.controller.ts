import { Controller } from '@nestjs/common';
import { RateLimit } from '../auth/rate-limit';
import { Forks } from '../conversations/forks';
import { Tables } from '../conversations/tables';
import { Route } from '../http/route';
import type { Input } from '../http/route';

@Controller()
export class ForksController {
  constructor(
    private readonly forks: Forks,
    private readonly tables: Tables,
    private readonly rateLimit: RateLimit,
  ) {}

  @Route('POST /api/conversations/:id/fork', 'Copy the turns before one into a new conversation', {
    takes: 'ForkDto',
    gives: 'Forked',
    header: 'idempotency-key',
  })
  async fork({ caller, id, fields: { before }, idempotencyKey }: Input<'ForkDto'>) {
    this.rateLimit.take(caller, 'message');
    const last = await this.forks.fork(caller, { conversationId: id, before, idempotencyKey });
    // Waiting lets a list that follows have it. The fork stands even if the projector is slow.
    await this.tables.reach(last).catch(() => {});
    return { thread_id: last.conversationId };
  }
}
