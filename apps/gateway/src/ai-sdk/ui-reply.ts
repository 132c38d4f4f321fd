import type { UIMessageChunk } from 'ai';
import { endsTurn } from '../conversations/past-events';
import { isOfTurn } from '../streams/conversation-feeds';
import type { FeedItem } from '../streams/conversation-feeds';
import type { Frame, StreamBody } from '../streams/event-stream';
import { Pause } from './pause';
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

export function respond(reply: Reply): StreamBody {
  return {
    frames: frames(reply),
    headers: { 'x-vercel-ai-ui-message-stream': 'v1', 'threadlog-conversation-id': reply.conversationId },
    whenCut: {
      data: { type: 'error', errorText: 'The stream was cut. The thread goes on, and can be resumed.' },
    },
  };
}

async function* frames(reply: Reply): AsyncGenerator<Frame> {
  for await (const data of chunks(reply)) yield { data };
  yield { data: '[DONE]' };
}

async function* chunks({ turnId, items, pastUpTo, knownGates }: Reply): AsyncGenerator<UIMessageChunk> {
  const ui = new UiChunks();
  const pause = new Pause();
  const ahead = new Set(knownGates);
  yield { type: 'start', messageId: knownGates ? undefined : turnId };
  for await (const item of items) {
    const event = 'event' in item ? item.event : undefined;
    if (isOfTurn(item, turnId)) {
      const next = ui.next(item);
      if (ahead.size === 0) yield* next;
      if (event?.type === 'GatePaused' && ahead.delete(event.data.gate_id) && ahead.size === 0) ui.close();
      if (event) pause.note(event);
      if (event && endsTurn(event)) return;
    }
    if (event && event.version >= pastUpTo && pause.isReached) {
      yield* ui.close();
      yield { type: 'finish', finishReason: 'tool-calls' };
      return;
    }
  }
}
