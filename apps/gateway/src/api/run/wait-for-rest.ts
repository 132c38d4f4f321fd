import { isOfTurn } from '../../feeds/conversation-feeds';
import type { TurnFeed } from '../../feeds/conversation-feeds';
import { TurnSoFar } from './turn-so-far';

/** Follows a turn until it rests, `stream` ends or the time is up. What had already happened is read however short the time. */
export async function waitForRest(
  { conversationId, turnId, items, pastUpTo }: TurnFeed,
  deadline: number,
  stream: AbortController,
): Promise<TurnSoFar> {
  const turn = new TurnSoFar(conversationId, turnId);
  let timer: NodeJS.Timeout | undefined;
  try {
    for await (const item of items) {
      if (!('event' in item)) continue;
      if (isOfTurn(item, turnId)) turn.add(item.event);
      if (turn.hasEnded) break;
      if (item.event.version < pastUpTo) continue;
      if (turn.rests) break;
      timer ??= setTimeout(() => stream.abort(), Math.max(0, deadline - Date.now()));
    }
  } catch (error) {
    if (!stream.signal.aborted) throw error;
  } finally {
    clearTimeout(timer);
  }
  return turn;
}
