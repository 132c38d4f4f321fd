import { compact, countBy } from 'es-toolkit/array';
import type {
  AskedCall,
  Difference,
  Expectation,
  Problem,
  ReplayedTurn,
  ReplayVerdict,
} from '@threadlog/testing/replay';
import type { Totals } from '@threadlog/events';
import { outputText } from '@threadlog/turn';
import { counted } from '../render';
import type { ReplaySummary, Results } from './results';

export const OUTCOME_NAMES: Record<ReplayVerdict, string> = {
  calls_changed: 'calls changed',
  failed: 'failed',
  text_changed: 'text changed',
  same: 'same',
};

const callText = (call: AskedCall) => `${call.name} ${outputText(call.arguments)}`;

/** What was there before, and what is there now. A failure has no `before`. */
export function sidesOf(difference: Difference): { before?: string; after: string } {
  if (difference.kind === 'failure') return { after: difference.error };
  if (difference.kind === 'text') return difference;
  const { before, after } = difference;
  return {
    before: before ? callText(before) : '(no further call)',
    after: after ? callText(after) : '(no further call)',
  };
}

const grouped = (count: number) => count.toLocaleString('en-US');

const inDollars = (cost: string | null) =>
  cost === null
    ? 'cost unknown'
    : `$${Number(cost).toLocaleString('en-US', { minimumFractionDigits: 2, maximumFractionDigits: 6 })}`;

export function totalsText({ usage: { input_tokens, output_tokens }, cost_usd }: Totals): string {
  const isKnown = input_tokens + output_tokens > 0;
  const tokens = isKnown
    ? `${grouped(input_tokens)} tokens in, ${grouped(output_tokens)} out`
    : 'no tokens reported';
  return `${tokens}; ${inDollars(cost_usd)}`;
}

/** Says why some of the chosen turns have no outcome, if any lack one. */
export function shortfallOf({ not_replayed, stopped_by, spent_usd }: ReplaySummary): string | undefined {
  if (not_replayed === 0 && !stopped_by) return undefined;
  const causes = {
    interrupt: 'It was interrupted',
    max_cost:
      spent_usd === null
        ? 'A model reported no usage, so --max-cost could not be kept'
        : `It reached --max-cost, at ${inDollars(spent_usd)}`,
    error: 'An error ended it',
  };
  const cause = stopped_by ? causes[stopped_by] : 'Some conversations were erased or are damaged';
  return `${cause}: ${counted(not_replayed, 'turn')} not replayed.`;
}

export const PROBLEM_TEXTS: Record<Problem, string> = {
  failed: 'The turn failed.',
  changed: 'The turn changed.',
  worse: 'It is worse.',
  judge_failed: 'The judge failed.',
  expect_missed: 'It misses what the case expects.',
  expect_undecided:
    'It ended before `expect` was decided. Answer its last call in `results`, or with --run-read-only.',
  not_fixed: 'It was rated down, and is no better.',
  not_judged: 'Its calls changed, and neither a judge nor an `expect` says that this is no worse.',
};

export function placeOf({ case: ofCase, turn_id, conversation_id }: ReplayedTurn): string {
  if (!ofCase) return `turn ${turn_id} of ${conversation_id}`;
  return `case ${ofCase.name === undefined ? '' : `"${ofCase.name}" `}at line ${ofCase.line}`;
}

function verdictText({ outcome, verdict, reason, judged_by_model, judge_error }: ReplayedTurn) {
  if (judge_error !== undefined) return `The judge's error: ${judge_error}`;
  if (!verdict || outcome === 'same') return undefined;
  const by = judged_by_model ? ` by the model ${judged_by_model}` : '';
  return `Judged ${verdict}${by}${reason ? `: ${reason}` : '.'}`;
}

function expectationText({ of, name, arguments: args, agent, state }: Expectation): string {
  const call = [name, args !== undefined && outputText(args), agent && `by ${agent}`].filter(Boolean);
  return `Expected ${of === 'calls' ? 'a' : 'no'} call of ${call.join(' ')}: ${state}.`;
}

function runsText({ runs, agreeing }: ReplayedTurn) {
  if (!runs) return undefined;
  const endings = countBy(runs, ({ outcome, verdict }) =>
    verdict && outcome !== 'same' ? `${OUTCOME_NAMES[outcome]} (${verdict})` : OUTCOME_NAMES[outcome],
  );
  const listed = Object.entries(endings).map(([ending, count]) => `${count} ${ending}`);
  return `${agreeing} of ${runs.length} runs agree: ${listed.join(', ')}.`;
}

/** What was found of a turn beside its difference, a line for each. */
export function findingsOf(turn: ReplayedTurn): string[] {
  const { feedback, expect = [] } = turn;
  const rating = feedback?.comment && `Rated ${feedback.score < 0 ? 'down' : 'up'}: ${feedback.comment}`;
  return compact([rating, verdictText(turn), ...expect.map(expectationText), runsText(turn)]);
}

/** Those that its outcome does not already tell. */
export const problemTextsOf = ({ problems = [] }: ReplayedTurn) =>
  problems
    .filter((problem) => problem !== 'changed' && problem !== 'failed')
    .map((problem) => PROBLEM_TEXTS[problem]);

/** What was found of all turns beside their outcomes, a line for each. */
export function conclusionsOf(summary: ReplaySummary, results: Results): string[] {
  const { verdicts, judge_errors, repeat, spent_usd } = summary;
  const { checks, count, failing, ratedDown, unassessed, judgingModels } = results;
  const lines = [];
  if (verdicts) {
    const by = judgingModels.size > 0 ? ` by the model ${[...judgingModels].join(', ')}` : '';
    const errors = judge_errors ? ` The judge failed on ${counted(judge_errors, 'turn')}.` : '';
    lines.push(
      `Verdicts${by}: ${verdicts.better} better, ${verdicts.same} same, ${verdicts.worse} worse.${errors}`,
    );
  }
  if (repeat) {
    const steady = `in ${repeat.steady_turns} of ${counted(count, 'turn')} all do`;
    lines.push(
      `${repeat.agreeing} of ${repeat.runs} runs agree, and ${steady}. A turn counts as its worst run.`,
    );
  }
  if (verdicts ?? repeat) lines.push(`Spent in all: ${inDollars(spent_usd)}.`);
  if (checks.failOn === 'worse') {
    if (unassessed > 0)
      lines.push(
        `Not judged: ${counted(unassessed, 'changed turn')} may be better or worse. Add --judge, or an \`expect\`.`,
      );
    lines.push(`Check: ${failing} of ${counted(count, 'turn')} failing.`);
  } else if (checks.failOn && ratedDown > 0) {
    lines.push(
      `--fail-on ${checks.failOn} takes the fix of a turn that was rated down for a fault. Use --fail-on worse.`,
    );
  }
  return lines;
}
