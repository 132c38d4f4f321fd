import { Controller } from '@nestjs/common';
import { RateLimit } from '../auth/rate-limit';
import { Assignments } from '../conversations/assignments';
import { Route } from '../http/route';
import type { Input } from '../http/route';

@Controller()
export class AssignmentsController {
  constructor(
    private readonly assignments: Assignments,
    private readonly rateLimit: RateLimit,
  ) {}

  @Route('POST /api/conversations/:id/assign', 'Hand a conversation to a person or to an agent', {
    takes: 'AssignDto',
    gives: 'Assigned',
  })
  async assign({ caller, id, fields: { to } }: Input<'AssignDto'>) {
    this.rateLimit.take(caller, 'note');
    await this.assignments.assign(caller, id, to);
    return { assigned_to: to };
  }

  @Route(
    'POST /api/conversations/:id/replies',
    'Answer as the assistant, while a person has the conversation',
    {
      takes: 'ReplyDto',
      gives: 'Accepted',
      status: 202,
      header: 'idempotency-key',
    },
  )
  async reply({ caller, id, fields: { content }, idempotencyKey }: Input<'ReplyDto'>) {
    this.rateLimit.take(caller, 'message');
    const message_id = await this.assignments.reply(caller, id, content, idempotencyKey);
    return { message_id, status: 'accepted' as const };
  }
}
