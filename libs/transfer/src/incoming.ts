import type { Draft } from '@threadlog/events';

/** A conversation on its way into the log. The same input always gives the same drafts. */
export interface Incoming {
  id: string;
  /** The id that an earlier release gave the same input, if that is another. What was erased under it stays erased. */
  formerId?: string;
  userId: string;
  /** Where it came from, for messages: a file and line, or a v1 id. */
  place: string;
  drafts: Draft[];
  /** About how much memory it holds. */
  bytes: number;
  turns: number;
  toolCalls: number;
}

/** One conversation that cannot be imported. The others go on. */
export interface Refusal {
  place: string;
  problem: string;
}
