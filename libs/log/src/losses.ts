import type { StateStore } from './state-store';

/** What a process knows of whether the log has lost its end, as it may in a power failure or a restore. */
export interface Losses {
  /** Rises with each loss that this process learns of. Whatever it had read before may be gone. */
  readonly count: number;
  /** Rises each time that the server may have restarted. */
  readonly doubts: number;
  /** From a lost connection until the check that follows. Nothing is appended meanwhile. */
  readonly isInDoubt: boolean;
  whenChecked(): Promise<void>;
  /** The last loss, once all who could know of a new one have had their say. */
  settled(): Promise<{ foundAt: number } | undefined>;
  /** Appends `TurnsHeld` if the conversation has a turn that was open at a loss, and is not held yet. */
  holdIfLost(conversationId: string): Promise<void>;
  /** For a caller that knows of an event which was in the log at the time `seenAt`, and is not now. */
  report(seenAt: number): Promise<void>;
}

/** The log says what is held. Keys that begin with this only say where to look. */
export const HELD_POINTERS = 'held.';

/** For a conversation that has no held turn any more. */
export async function forgetHold(state: StateStore, conversationId: string): Promise<void> {
  if (await state.get(HELD_POINTERS + conversationId)) await state.delete(HELD_POINTERS + conversationId);
}
