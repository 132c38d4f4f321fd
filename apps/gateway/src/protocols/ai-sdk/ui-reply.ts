import type { UIMessageChunk } from 'ai';
import { isTurnPaused, KnownAsks } from '@threadlog/turn';
import { isOfTurn } from '../../feeds/conversation-feeds';
import type { TurnFeed } from '../../feeds/conversation-feeds';
import type { Frame, StreamBody } from '../../feeds/event-stream';
import { UiChunks } from './ui-chunks';

/** With `knownAsks`, the reply goes on with a message that the page has up to the last of them. */
export function respond(feed: TurnFeed, knownAsks?: string[]): StreamBody<UIMessageChunk> {
  return {
    frames: frames(feed, knownAsks),
    headers: { 'x-vercel-ai-ui-message-stream': 'v1', 'threadlog-conversation-id': feed.conversationId },
    whenCut: {
      data: { type: 'error', errorText: 'The stream was cut. The thread goes on, and can be resumed.' },
    },
  };
}

async function* frames(feed: TurnFeed, knownAsks?: string[]): AsyncGenerator<Frame<UIMessageChunk>> {
  for await (const data of chunks(feed, knownAsks)) yield { data };
  yield { data: '[DONE]' };
}

async function* chunks(
  { turnId, items, pastUpTo }: TurnFeed,
  knownAsks?: string[],
): AsyncGenerator<UIMessageChunk> {
  const ui = new UiChunks(new KnownAsks(knownAsks));
  yield { type: 'start', messageId: knownAsks ? undefined : turnId };
  for await (const item of items) {
    if (isOfTurn(item, turnId)) yield* ui.next(item);
    if (ui.turn.ending) return;
    if ('event' in item && item.event.version >= pastUpTo && isTurnPaused(ui.turn) && ui.hasQuestion) {
      yield* [...ui.handOver(), ...ui.close()];
      yield { type: 'finish', finishReason: 'tool-calls' };
      return;
    }
  }
}
