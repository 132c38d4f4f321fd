import type { ThreadlogEvent } from '@threadlog/events';

/** The turn to follow from this event on. A steer that joins a turn has no end of its own, so its followers go with it. */
export function turnFrom(event: ThreadlogEvent, turnId: string): string {
  const joins = event.type === 'MessageJoined' && event.data.message_id === turnId;
  return (joins && event.turnid) || turnId;
}

/** For a protocol that can only append: it stands between an answer and the one that a steer then called for. */
export const BETWEEN_ANSWERS = '\n\n';
