import type { ThreadContext } from '@threadlog/sdk';

export const VERDICTS = ['better', 'same', 'worse'] as const;
export type Verdict = (typeof VERDICTS)[number];

export interface Feedback {
  score: 1 | -1;
  comment?: string;
}

/** The call at which a replay ended has neither `result` nor `error`. */
export interface JudgedCall {
  agent: string;
  name: string;
  /** The model's own text, if that is no JSON or has a number that JavaScript would round. */
  arguments: unknown;
  result?: string;
  error?: string;
}

export interface JudgedSide {
  /** Null if the turn did not reach a reply. */
  response: string | null;
  /** A member's calls follow the call to it. */
  calls: JudgedCall[];
}

export interface JudgedTurn {
  /** The user's message. */
  input: string;
  before: JudgedSide;
  after: JudgedSide;
  /** The rating of `before`. */
  feedback: Feedback | null;
  ctx: ThreadContext;
}

export interface Judgement {
  /** Of `after`, against `before`. */
  verdict: Verdict;
  reason: string;
  /** If a model gave the verdict, its name. Reports then mark the verdict as that model's. */
  model?: string;
  /** What asking it cost, as a decimal, or null if that is unknown. An error that a judge throws may have it too. */
  cost_usd?: string | null;
}

export interface JudgesModel {
  model: string;
  isPriced: boolean;
}

/** The default export of the module that `threadlog replay --judge` names. */
export interface Judge {
  /** `signal` aborts when its time is up, or the replay is interrupted. */
  (turn: JudgedTurn, options?: { signal: AbortSignal }): Judgement | Promise<Judgement>;
  /** `modelJudge` sets it, so that a missing key or price shows before any turn is paid for. */
  checkModel?: () => Promise<JudgesModel>;
}
