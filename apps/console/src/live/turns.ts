import type { TurnState } from '@threadlog/api/client';
import type * as events from '@threadlog/events';

/** Importing the value would bring the schemas of all events into the page. */
export const HUMAN: typeof events.HUMAN = 'human';

/** What the parts of a turn are drawn from. */
export interface TurnProps {
  conversationId: string;
  turn: TurnState;
  isLast: boolean;
}

export const hasEnded = ({ state }: TurnState) =>
  state === 'completed' || state === 'failed' || state === 'stopped';

export const isOpenTurn = ({ state }: TurnState) => state === 'running' || state === 'paused';

/** A message that came while a person had the conversation, or that person's reply. No model had a part in it. */
export const isPersonsTurn = ({ agent }: TurnState) => agent === HUMAN;

export const isReply = ({ replied_by }: TurnState) => replied_by !== undefined;

/** One that an edit has replaced is folded, unless it has yet to end. */
export const isFolded = (turn: TurnState) => turn.superseded === true && hasEnded(turn);

/** Those of the turn's files that came with a steer, or without one with its first message. */
export function filesOf({ files = [], steers = [] }: TurnState, steer?: { file_ids?: string[] }) {
  const ids = new Set((steer ? [steer] : steers).flatMap(({ file_ids = [] }) => file_ids));
  return files.filter(({ id }) => (steer ? ids.has(id) : !ids.has(id)));
}

/** `user_input` without the steers that follow in it. */
export function firstMessageOf({ user_input, steers = [] }: TurnState): string {
  const joined = steers.map(({ content }) => content && `\n\n${content}`).join('');
  return user_input.slice(0, Math.max(0, user_input.length - joined.length));
}

/**
 * Puts the newest turns in place of those held. Undefined if they do not reach back far enough:
 * a turn between the two could be missing, or an open one could be left as it was.
 */
export function joinNewest(held: TurnState[], newest: TurnState[]): TurnState[] | undefined {
  const places = new Map(held.map((turn, index) => [turn.id, index]));
  const overlap = newest.find((turn) => places.has(turn.id));
  if (!overlap) return undefined;
  const kept = held.slice(0, places.get(overlap.id));
  return kept.every(hasEnded) ? [...kept, ...newest.slice(newest.indexOf(overlap))] : undefined;
}
