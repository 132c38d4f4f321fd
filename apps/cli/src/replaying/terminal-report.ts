import { omit } from 'es-toolkit/object';
import { OUTCOMES } from '@threadlog/testing/replay';
import type { ReplayedTurn } from '@threadlog/testing/replay';
import { print } from '../output';
import { brief, counted } from '../render';
import type { Results, ReplaySummary } from './results';
import {
  conclusionsOf,
  findingsOf,
  OUTCOME_NAMES,
  placeOf,
  problemTextsOf,
  shortfallOf,
  sidesOf,
  totalsText,
} from './wording';

const LISTED_TURNS = 20;
const LONGEST_FINDING = 600;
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
  const changed = results.notable;
  for (const turn of results.turns(Math.min(changed, LISTED_TURNS))) await print(`${renderTurn(turn)}\n`);
  if (changed > LISTED_TURNS)
    await print(`And ${changed - LISTED_TURNS} more; --report and --json have them.\n`);
  const counts = OUTCOMES.map((outcome) => `${summary.counts[outcome]} ${OUTCOME_NAMES[outcome]}`);
  await print(`Replayed ${counted(results.count, 'turn')}: ${counts.reverse().join(', ')}.`);
  await print(`  Before: ${totalsText(summary.before)}\n  After:  ${totalsText(summary.after)}`);
  for (const line of conclusionsOf(summary, results)) await print(line);
  const shortfall = shortfallOf(summary);
  if (shortfall) await print(shortfall);
}

/** Longer than `brief`, since a judge's reason is the point of its verdict. */
function onOneLine(text: string): string {
  const line = text.replace(/\s+/g, ' ');
  return line.length > LONGEST_FINDING ? `${line.slice(0, LONGEST_FINDING)}…` : line;
}

function renderTurn(turn: ReplayedTurn): string {
  const lines = [
    `> ${brief(turn.input)}`,
    ...differenceLines(turn),
    ...findingsOf(turn).map(onOneLine),
    ...problemTextsOf(turn).map((text) => `✗ ${text}`),
  ];
  return [`${OUTCOME_NAMES[turn.outcome]}: ${brief(placeOf(turn))}`, ...lines].join('\n  ');
}

function differenceLines({ difference }: ReplayedTurn): string[] {
  if (!difference) return [];
  const { before, after } = sidesOf(difference);
  if (before === undefined) return [`✗ ${brief(after)}`];
  const start = Math.max(0, sharedLength(before, after) - SHARED_CHARACTERS);
  const fromThere = (text: string) => (start > 0 ? '…' : '') + brief(text.slice(start));
  return [`- ${fromThere(before)}`, `+ ${fromThere(after)}`];
}

function sharedLength(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}
