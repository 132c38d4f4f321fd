// After a log has lost its end, its open turns may have done more than it shows.
import type { ThreadlogEvent } from '@threadlog/events';
import { endingOf } from '@threadlog/turn';
import { withHoldCounted } from './evolve-thread';
import type { Conversation } from './state';

export function evolveHolds(conversation: Conversation, event: ThreadlogEvent): Conversation {
  const { heldTurns } = conversation;
  if (event.type === 'TurnsHeld') return withHeld(conversation, heldTurns.union(event.data.turn_ids), event);
  if (heldTurns.isEmpty()) return conversation;
  if (event.type === 'HoldReleased') return withHeld(conversation, heldTurns.clear(), event);
  if (!event.turnid || !endingOf(event)) return conversation;
  return { ...conversation, heldTurns: heldTurns.delete(event.turnid) };
}

function withHeld(before: Conversation, heldTurns: Conversation['heldTurns'], { time }: ThreadlogEvent) {
  const { thread } = before;
  const after = { ...before, heldTurns };
  if (!thread || heldTurns.has(thread.turnId) === before.heldTurns.has(thread.turnId)) return after;
  const change = heldTurns.has(thread.turnId) ? 1 : -1;
  return { ...after, thread: withHoldCounted(thread, change, time) };
}
