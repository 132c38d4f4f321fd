import type { ThreadlogEvent } from '@threadlog/events';

export const isJoiningOf = (event: ThreadlogEvent, messageId?: string) =>
  event.type === 'MessageJoined' && event.data.message_id === messageId;

/** The turn to follow from this event on. A steer that joins a turn has no end of its own, so its followers go with it. */
export function turnFrom(event: ThreadlogEvent, turnId: string): string {
  return (isJoiningOf(event, turnId) && event.turnid) || turnId;
}

/** For a protocol that can only append: it stands between an answer and the one that a steer then called for. */
export const BETWEEN_ANSWERS = '\n\n';
