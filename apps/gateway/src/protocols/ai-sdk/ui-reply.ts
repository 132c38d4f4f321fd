import type { UIMessageChunk } from 'ai';
import { isTurnPaused, KnownAsks } from '@threadlog/turn';
import type { TurnFeed } from '../../feeds/conversation-feeds';
import type { Frame, StreamBody } from '../../feeds/event-stream';
import { MessageTrail } from '../../feeds/message-trail';
import { UiChunks } from './ui-chunks';
import type { HeldParts } from './ui-chunks';

/** A message that the page has, up to the last of the things that it was asked. */
interface Continued {
  knownAsks: string[];
  held: HeldParts;
}

export function respond(feed: TurnFeed, continued?: Continued): StreamBody<UIMessageChunk> {
  return {
    frames: frames(feed, continued),
    headers: { 'x-vercel-ai-ui-message-stream': 'v1', 'threadlog-conversation-id': feed.conversationId },
    whenCut: {
      data: { type: 'error', errorText: 'The stream was cut. The thread goes on, and can be resumed.' },
    },
  };
}

async function* frames(feed: TurnFeed, continued?: Continued): AsyncGenerator<Frame<UIMessageChunk>> {
  for await (const data of chunks(feed, continued)) yield { data };
  yield { data: '[DONE]' };
}

async function* chunks(feed: TurnFeed, continued?: Continued): AsyncGenerator<UIMessageChunk> {
  const newChunks = () =>
    new UiChunks(feed.conversationId, new KnownAsks(continued?.knownAsks), continued?.held);
  const trail = new MessageTrail(feed, newChunks);
  yield { type: 'start', messageId: continued ? undefined : feed.turnId };
  for await (const item of trail.items()) {
    const made = trail.isForView(item) ? trail.view.next(item) : [];
    const { view: ui, isBeforeSteer } = trail;
    if (isBeforeSteer) ui.keepOnly();
    else yield* made;
    if (ui.turn.ending) return;
    if (trail.isCurrent(item) && isTurnPaused(ui.turn) && ui.hasQuestion) {
      // The steer joins only once this is answered, and the page may have closed the stream that would ask it.
      if (isBeforeSteer) yield* ui.askAnew();
      yield* [...ui.handOver(), ...ui.close()];
      yield { type: 'finish', finishReason: 'tool-calls' };
      return;
    }
  }
}
