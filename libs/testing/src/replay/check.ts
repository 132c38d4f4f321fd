// The rules of `--fail-on`.
import { pickBy } from 'es-toolkit/object';
import type { FailOn, Problem, ReplayedTurn } from './types';

export function problemsOf(turn: ReplayedTurn, failOn: FailOn): Problem[] {
  const { outcome, verdict, judge_error, expect = [] } = turn;
  const isStrict = failOn !== 'worse';
  const has: Record<Problem, boolean> = {
    failed: outcome === 'failed',
    changed: isStrict && (outcome === 'calls_changed' || (outcome === 'text_changed' && failOn === 'text')),
    worse: !isStrict && verdict === 'worse',
    judge_failed: judge_error !== undefined,
    expect_missed: expect.some(({ state }) => state === 'missed'),
    expect_undecided: outcome !== 'failed' && expect.some(({ state }) => state === 'undecided'),
    not_fixed: !isStrict && isRatedDown(turn) && isUnchanged(turn),
    not_judged: !isStrict && outcome === 'calls_changed' && !isRatedDown(turn) && isUnassessed(turn),
  };
  return Object.keys(pickBy(has, Boolean)) as Problem[];
}

const isRatedDown = ({ feedback }: ReplayedTurn) => feedback?.score === -1;

const isFixedByExpect = ({ expect = [] }: ReplayedTurn) =>
  expect.some(({ state, met_before }) => state === 'met' && !met_before);

/** A model words each reply anew, so a change that the judge finds to be none is none. */
const isUnchanged = (turn: ReplayedTurn) =>
  turn.outcome === 'same' || (turn.verdict === 'same' && !isFixedByExpect(turn));

/** It changed, and neither a judge nor its `expect` says whether for the better. */
export function isUnassessed(turn: ReplayedTurn): boolean {
  const { outcome, verdict, judge_error, expect = [] } = turn;
  if (outcome === 'same' || outcome === 'failed' || verdict || judge_error !== undefined) return false;
  // What the turn already did when it was rated down says nothing of a fix.
  return isRatedDown(turn) ? expect.every(({ met_before }) => met_before) : expect.length === 0;
}
