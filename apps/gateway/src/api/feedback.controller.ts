import { Controller, NotFoundException } from '@nestjs/common';
import { ratedIdsOf, turnNamed } from '@threadlog/history';
import { RateLimit } from '../auth/rate-limit';
import { Conversations } from '../conversations/conversations';
import { raterOf } from '../conversations/raters';
import { Tables } from '../conversations/tables';
import { Route } from '../http/route';
import type { Input } from '../http/route';
import { readId } from '../http/validation';

@Controller()
export class FeedbackController {
  constructor(
    private readonly conversations: Conversations,
    private readonly tables: Tables,
    private readonly rateLimit: RateLimit,
  ) {}

  @Route(
    'PUT /api/conversations/:id/turns/:turnId/feedback',
    "Rate a turn, in place of the caller's earlier rating",
    {
      takes: 'FeedbackDto',
      gives: 'Feedback',
    },
  )
  async rate({ caller, id, params, fields }: Input<'FeedbackDto'>) {
    const { turn_id, rater } = await this.ratedBy({ caller, id, params });
    const feedback = { score: fields.score, comment: fields.comment?.trim() || undefined };
    const data = { turn_id, ...feedback, ...rater };
    await this.conversations.appendAtEnd(caller, id, { type: 'FeedbackGiven', data });
    return feedback;
  }

  @Route('DELETE /api/conversations/:id/turns/:turnId/feedback', "Take back the caller's rating of a turn", {
    status: 204,
  })
  async withdraw({ caller, id, params }: Input) {
    const { turn_id, rater } = await this.ratedBy({ caller, id, params });
    for (const ratedId of await this.tables.read((db) => ratedIdsOf(db, id, turn_id, rater))) {
      const data = { turn_id: ratedId, ...rater };
      await this.conversations.appendAtEnd(caller, id, { type: 'FeedbackWithdrawn', data });
    }
  }

  private async ratedBy({ caller, id, params }: Pick<Input, 'caller' | 'id' | 'params'>) {
    const named = readId(params.turnId ?? '', 'turnId');
    this.rateLimit.take(caller, 'note');
    const head = await this.tables.head(caller, id);
    const turn_id = await this.tables.read((db) => turnNamed(db, id, named));
    if (!turn_id) throw new NotFoundException('turnId names no turn of this conversation.');
    return { turn_id, rater: raterOf(caller, head) };
  }
}
