// A long conversation's state keeps only what its next request needs. The log has the rest, should that change.
import { Map } from 'immutable';
import type { Conversation, PastTurn } from '../state';
import { keptAfter } from './kept-turns';
import { fits, NO_SIZE, plus, roomKey, roomOf, sizeOfEnded } from './size';
import type { ContextLimit } from './size';

/** These stay whole, so that editing a recent message needs no read. */
const LATEST_TURNS = 4;

/** How one agent, with one of its models, makes requests. */
export interface ContextUse {
  limit: ContextLimit;
  usesSummary: boolean;
}

/** Requests for each of `uses` are the same afterwards as they would be from the whole past. */
export function withOldTurnsReleased(conversation: Conversation, uses: readonly ContextUse[]): Conversation {
  const { past, summaries, released } = conversation;
  const from = released?.turns ?? 0;
  const unsummarised = uses.some(({ usesSummary }) => usesSummary)
    ? (summaries.last()?.turns ?? 0)
    : Infinity;
  const upTo = Math.min(past.size - LATEST_TURNS, unsummarised);
  if (upTo <= from || uses.length === 0 || released?.isOutdated) return conversation;

  const leaving = past.slice(from, upTo).toArray();
  const turns = leaving.map(({ messages }) => messages);
  const rooms = uses.filter(({ usesSummary }) => !usesSummary).map(({ limit }) => roomOf(limit));
  const size = turns.map(sizeOfEnded).reduce(plus, NO_SIZE);
  if (!released && rooms.some((room) => fits(size, room))) return conversation;

  const kept = Map(
    rooms
      .filter((room) => !released || released.kept.has(roomKey(room)))
      .map((room) => [roomKey(room), keptAfter(turns, room, released?.kept.get(roomKey(room)))]),
  );
  return {
    ...conversation,
    past: past.withMutations((all) => leaving.forEach((turn, index) => all.set(from + index, emptied(turn)))),
    released: { turns: upTo, kept },
  };
}

const NOTHING: readonly never[] = [];

/** What ran in a superseded turn decides whether a later call needs approval. */
function emptied({ version, effects, isSuperseded }: PastTurn): PastTurn {
  return { version, messages: NOTHING, effects: isSuperseded ? effects : NOTHING, isSuperseded };
}

/** For an event that changes the turns from `index` on. If some of those are released, the log must be read again. */
export function changingTurnsFrom(conversation: Conversation, index: number): Conversation {
  const { released } = conversation;
  if (!released || index >= released.turns) return conversation;
  return { ...conversation, released: { ...released, kept: Map(), isOutdated: true } };
}
