import type { Totals } from '@threadlog/events';

/** In the order in which a report lists them. */
export const OUTCOMES = ['calls_changed', 'failed', 'text_changed', 'same'] as const;
export type ReplayVerdict = (typeof OUTCOMES)[number];

export interface AskedCall {
  call_id: string;
  name: string;
  arguments: unknown;
}

/** `agent` is the one in whose run it arose. */
export type Difference = { agent: string } & (
  | {
      kind: 'call';
      /** Null where the recording has no further call. */
      before: AskedCall | null;
      /** Null where the agent now answered instead. */
      after: AskedCall | null;
    }
  | { kind: 'text'; before: string; after: string }
  | { kind: 'failure'; error: string }
);

/** One thing that happened in a turn. `depth` counts the members between it and the turn's own agent. */
export type Line = { depth: number; agent: string } & (
  | { kind: 'text'; text: string }
  | { kind: 'steer'; text: string }
  | { kind: 'call'; id: string; name: string; argumentsText: string; result?: string; isError?: boolean }
);

/** One side of a comparison, cut to a size that a report can show. */
export interface Outline {
  models: string[];
  lines: Line[];
  linesLeftOut: number;
  /** Absent if the turn did not get that far. */
  reply?: string;
}

export interface ReplayedTurn {
  conversation_id: string;
  turn_id: string;
  /** When it began. */
  time: string;
  /** The one that began it. */
  agent: string;
  /** The beginning of the user's message. */
  input: string;
  outcome: ReplayVerdict;
  difference: Difference | null;
  before: Totals;
  after: Totals;
  outlines: { before: Outline; after: Outline };
}
