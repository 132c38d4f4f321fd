import type { TurnFeed } from '../../feeds/conversation-feeds';
import { MessageTrail } from '../../feeds/message-trail';
import { TurnSoFar } from './turn-so-far';

/** Follows a turn until it rests, `stream` ends or the time is up. What had already happened is read however short the time. */
export async function waitForRest(
  feed: TurnFeed,
  deadline: number,
  stream: AbortController,
): Promise<TurnSoFar> {
  const newTurn = (turnId: string) => new TurnSoFar(feed.conversationId, turnId);
  const trail = new MessageTrail(feed, newTurn);
  let timer: NodeJS.Timeout | undefined;
  try {
    for await (const item of trail.items()) {
      if (!('event' in item)) continue;
      if (trail.isForView(item)) trail.view.add(item.event);
      if (trail.view.hasEnded) break;
      if (!trail.isCurrent(item)) continue;
      if (trail.view.rests) return trail.view;
      timer ??= setTimeout(() => stream.abort(), Math.max(0, deadline - Date.now()));
    }
  } catch (error) {
    if (!stream.signal.aborted) throw error;
  } finally {
    clearTimeout(timer);
  }
  // A steer is queued until it joins. Before that, only a pause of its host is its caller's business.
  return trail.waitsToJoin ? newTurn(feed.turnId) : trail.view;
}
