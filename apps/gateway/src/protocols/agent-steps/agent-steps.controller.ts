import { Controller } from '@nestjs/common';
import type { AgentStepFrame } from '@threadlog/api/client';
import { RateLimit } from '../../auth/rate-limit';
import { messageIn } from '../../conversations/messages';
import { ConversationFeeds, ofTurn } from '../../feeds/conversation-feeds';
import type { FeedItem } from '../../feeds/conversation-feeds';
import type { Frame } from '../../feeds/event-stream';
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
    const { items, turnId } = await this.feeds.send(
      caller,
      { ...messageIn(fields), conversationId, idempotencyKey, trace },
      stream,
    );
    return {
      frames: frames(ofTurn(items, turnId), new StepFrames(conversationId, turnId)),
      whenCut: { data: CUT },
    };
  }
}

async function* frames(
  items: AsyncIterable<FeedItem>,
  steps: StepFrames,
): AsyncGenerator<Frame<AgentStepFrame>> {
  yield { data: { type: 'connected', data: {} } };
  for await (const item of items) yield* steps.next(item).map((data) => ({ data }));
}
