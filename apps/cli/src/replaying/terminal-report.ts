import { omit } from 'es-toolkit/object';
import { OUTCOMES } from '@threadlog/testing/replay';
import type { ReplayedTurn } from '@threadlog/testing/replay';
import { print } from '../output';
import { brief, counted } from '../render';
import type { Results, ReplaySummary } from './results';
import { OUTCOME_NAMES, shortfallOf, sidesOf, totalsText } from './wording';

const LISTED_TURNS = 20;
/** Of what two texts have in common before they part. */
const SHARED_CHARACTERS = 60;

export async function printJson(summary: ReplaySummary, results: Results): Promise<void> {
  // The turns are printed one at a time, since together they may not fit in memory.
  await print(`${JSON.stringify(summary).slice(0, -1)},"turns":[`);
  let separator = '';
  for (const turn of results.turns()) {
    await print(separator + JSON.stringify(omit(turn, ['outlines'])));
    separator = ',';
  }
  await print(']}');
}

export async function printText(summary: ReplaySummary, results: Results): Promise<void> {
  const changed = results.count - summary.counts.same;
  for (const turn of results.turns(Math.min(changed, LISTED_TURNS))) await print(`${renderTurn(turn)}\n`);
  if (changed > LISTED_TURNS)
    await print(`And ${changed - LISTED_TURNS} more; --report and --json have them.\n`);
  const counts = OUTCOMES.map((outcome) => `${summary.counts[outcome]} ${OUTCOME_NAMES[outcome]}`);
  await print(`Replayed ${counted(results.count, 'turn')}: ${counts.reverse().join(', ')}.`);
  await print(`  Before: ${totalsText(summary.before)}\n  After:  ${totalsText(summary.after)}`);
  const shortfall = shortfallOf(summary);
  if (shortfall) await print(shortfall);
}

function renderTurn({ conversation_id, turn_id, input, outcome, difference }: ReplayedTurn): string {
  const heading = `${OUTCOME_NAMES[outcome]}: turn ${turn_id} of ${conversation_id}\n  > ${brief(input)}`;
  if (!difference) return heading;
  const { before, after } = sidesOf(difference);
  if (before === undefined) return `${heading}\n  ✗ ${brief(after)}`;
  const start = Math.max(0, sharedLength(before, after) - SHARED_CHARACTERS);
  const fromThere = (text: string) => (start > 0 ? '…' : '') + brief(text.slice(start));
  return `${heading}\n  - ${fromThere(before)}\n  + ${fromThere(after)}`;
}

function sharedLength(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}
