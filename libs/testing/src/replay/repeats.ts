import { countBy, sortBy } from 'es-toolkit/array';
import { pick } from 'es-toolkit/object';
import { VERDICTS } from '../judge';
import { OUTCOMES } from './types';
import type { ReplayedTurn } from './types';

/** Runs agree if they have one outcome and verdict, meet the same expectations, and differ by the same call. */
function endingOf({ outcome, verdict, difference, expect = [] }: ReplayedTurn): string {
  const call = difference?.kind === 'call' ? difference.after : null;
  return JSON.stringify([outcome, verdict, call?.name, call?.arguments, expect.map(({ state }) => state)]);
}

/** The run that stands for all: a fault that shows only at times is still one. */
export function worstOf(runs: ReplayedTurn[]): ReplayedTurn | undefined {
  const [worst] = sortBy(runs, [
    ({ problems = [] }) => (problems.length > 0 ? 0 : 1),
    ({ verdict = 'same' }) => -VERDICTS.indexOf(verdict),
    ({ outcome }) => OUTCOMES.indexOf(outcome),
  ]);
  return (
    worst && {
      ...worst,
      runs: runs.map((run) => pick(run, ['outcome', 'difference', 'verdict', 'reason', 'problems'])),
      agreeing: Math.max(...Object.values(countBy(runs, endingOf))),
    }
  );
}
