import type { Draft } from '@threadlog/events';

/** A conversation on its way into the log. The same input always gives the same drafts. */
export interface Incoming {
  id: string;
  /** The other ids that a less complete reading of the same input has. What was erased under one stays erased. */
  formerIds?: string[];
  /** Its id if it was imported with its long numbers rounded. Such a copy counts as this conversation. */
  roundedId?: string;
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
export interface RefusedRecord {
  place: string;
  problem: string;
}
