import { Controller } from '@nestjs/common';
import type { AgentStepFrame } from '@threadlog/api/client';
import { RateLimit } from '../../auth/rate-limit';
import { messageIn } from '../../conversations/messages';
import { ConversationFeeds } from '../../feeds/conversation-feeds';
import type { TurnFeed } from '../../feeds/conversation-feeds';
import type { Frame } from '../../feeds/event-stream';
import { MessageTrail } from '../../feeds/message-trail';
import { Route } from '../../http/route';
import type { Input } from '../../http/route';
import { StepFrames } from './step-frames';

const error =
  'The stream was cut, and the thread goes on. Send again with the same Idempotency-Key to follow it.';
const CUT: AgentStepFrame = { type: 'error', data: { error } };

@Controller()
export class AgentStepsController {
  constructor(
    private readonly feeds: ConversationFeeds,
    private readonly rateLimit: RateLimit,
  ) {}

  @Route(
    'POST /api/conversations/:id/messages',
    'Send a message, and follow its turn in the agent-step protocol',
    { takes: 'MessageDto', streams: 'AgentStepFrame', header: 'idempotency-key' },
  )
  async send({ caller, id: conversationId, fields, idempotencyKey, trace, stream }: Input<'MessageDto'>) {
    this.rateLimit.take(caller, 'message');
    const feed = await this.feeds.send(
      caller,
      { ...messageIn(fields), conversationId, idempotencyKey, trace },
      stream,
    );
    return { frames: frames(feed), whenCut: { data: CUT } };
  }
}

async function* frames(feed: TurnFeed): AsyncGenerator<Frame<AgentStepFrame>> {
  const trail = new MessageTrail(feed, (turnId) => new StepFrames(feed.conversationId, turnId));
  yield { data: { type: 'connected', data: {} } };
  for await (const item of trail.items()) {
    const made = trail.isForView(item) ? trail.view.next(item) : [];
    if (!trail.isBeforeSteer) yield* made.map((data) => ({ data }));
    if (trail.view.hasEnded) return;
  }
}
