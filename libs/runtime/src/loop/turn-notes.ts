import type { Notes } from '@threadlog/log';
import type { ShownNote } from '../core/context/notes';
import { ownerIn } from '../core/identity';
import { isOwnedBy } from '../core/plan';
import { recalling } from '../core/recall';
import type { Thread } from '../core/state';
import type { Journal } from './journal';

/** Gives the notes for one step of a thread. */
export type TurnNotes = (journal: Journal, thread: Thread) => Promise<readonly ShownNote[]>;

/** They are read for each step, so that one whose conversation is erased in mid-turn is in no later request. */
export function turnNotes(notes: Notes, engineId: string): TurnNotes {
  return async (journal, { turnId, hasRecalled }) => {
    const owner = ownerIn(journal.state);
    if (!hasRecalled) {
      const current = await notes.list(owner);
      const recorded = await journal.commit((state) =>
        isOwnedBy(state, engineId) ? recalling(state, turnId, current) : undefined,
      );
      if (recorded) return current;
    }
    return notes.read(owner, journal.state.notes);
  };
}
