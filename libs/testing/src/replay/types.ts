import type { Totals } from '@threadlog/events';
import type { Feedback, Verdict } from '../judge';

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

/** One entry of a case's `expect`. It is undecided if the replay ended before its reply, with no such call so far. */
export interface Expectation {
  /** The list that has it. */
  of: 'calls' | 'no_calls';
  name: string;
  arguments?: unknown;
  agent?: string;
  state: 'met' | 'missed' | 'undecided';
  /** Whether the recorded turn met it. */
  met_before: boolean;
}

export type FailOn = 'calls' | 'text' | 'worse';

/** Why a turn fails the check. */
export type Problem =
  | 'failed'
  | 'changed'
  | 'worse'
  | 'judge_failed'
  | 'expect_missed'
  | 'expect_undecided'
  | 'not_fixed'
  | 'not_judged';

/** What a judge made of a turn. A failed turn, and one whose judge failed, have no verdict. */
export interface Judged {
  verdict?: Verdict;
  reason?: string;
  /** The model whose verdict it is. */
  judged_by_model?: string;
  judge_error?: string;
}

export interface ReplayedTurn extends Judged {
  conversation_id: string;
  turn_id: string;
  case?: { line: number; name?: string };
  /** When it began, if that is known. */
  time?: string;
  /** The one that began it. */
  agent: string;
  /** The beginning of the user's message. */
  input: string;
  feedback?: Feedback;
  outcome: ReplayVerdict;
  difference: Difference | null;
  expect?: Expectation[];
  problems?: Problem[];
  /** Of a turn that ran several times. Its other fields are those of its worst run. */
  runs?: Pick<ReplayedTurn, 'outcome' | 'difference' | 'verdict' | 'reason' | 'problems'>[];
  /** The most of those runs that ended alike. */
  agreeing?: number;
  before: Totals;
  after: Totals;
  outlines: { before: Outline; after: Outline };
}
