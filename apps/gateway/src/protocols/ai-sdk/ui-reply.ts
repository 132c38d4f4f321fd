import type { UIMessageChunk } from 'ai';
import { isTurnPaused } from '@threadlog/turn';
import type { Turn } from '@threadlog/turn';
import { isOfTurn } from '../../feeds/conversation-feeds';
import type { FeedItem } from '../../feeds/conversation-feeds';
import type { Frame, StreamBody } from '../../feeds/event-stream';
import { UiChunks } from './ui-chunks';

export interface Reply {
  conversationId: string;
  turnId: string;
  /** The conversation's, from the turn's start. */
  items: AsyncIterable<FeedItem>;
  /** A pause before this version may be over already. */
  pastUpTo: number;
  /** For a reply that goes on after approvals: the page has the turn up to the last of these gates. */
  knownGates?: string[];
}

export function respond(reply: Reply): StreamBody<UIMessageChunk> {
  return {
    frames: frames(reply),
    headers: { 'x-vercel-ai-ui-message-stream': 'v1', 'threadlog-conversation-id': reply.conversationId },
    whenCut: {
      data: { type: 'error', errorText: 'The stream was cut. The thread goes on, and can be resumed.' },
    },
  };
}

async function* frames(reply: Reply): AsyncGenerator<Frame<UIMessageChunk>> {
  for await (const data of chunks(reply)) yield { data };
  yield { data: '[DONE]' };
}

async function* chunks({ turnId, items, pastUpTo, knownGates }: Reply): AsyncGenerator<UIMessageChunk> {
  const ui = new UiChunks(knownGates);
  yield { type: 'start', messageId: knownGates ? undefined : turnId };
  for await (const item of items) {
    if (isOfTurn(item, turnId)) yield* ui.next(item);
    if (ui.turn.ending) return;
    if ('event' in item && item.event.version >= pastUpTo && hasNewsOfPause(ui.turn, knownGates)) {
      yield* ui.close();
      yield { type: 'finish', finishReason: 'tool-calls' };
      return;
    }
  }
}

/** A page that knows that its turn waits for someone else, and asks again, is asking to wait with it. */
function hasNewsOfPause(turn: Turn, knownGates: string[] = []): boolean {
  return isTurnPaused(turn) && turn.gates.some(({ data }, id) => !data.approvers || !knownGates.includes(id));
}
