import type { ReplayedTurn } from '@threadlog/testing/replay';
import { isUnassessed } from '@threadlog/testing/replay';
import { brief } from '../render';
import { markup } from './markup';
import type { ReplaySummary, Results } from './results';
import { findingsOf, OUTCOME_NAMES, placeOf, PROBLEM_TEXTS, shortfallOf, sidesOf } from './wording';

/** `markup` escapes control characters and half pairs. XML forbids these two as well. */
const NOT_IN_XML = /[\ufffe\uffff]/g;

/** One test for each turn, in pieces. If turns are lacking, one more fails for them, so that CI does not show all green. */
export function* junitReport(summary: ReplaySummary, results: Results): Generator<string> {
  const shortfall = shortfallOf(summary) ?? (results.count === 0 ? 'No turn was replayed.' : undefined);
  const errors = shortfall ? 1 : 0;
  const counts = markup`name="threadlog replay" tests="${results.count + errors}" failures="${results.failing}" errors="${errors}"`;
  yield markup`<?xml version="1.0" encoding="UTF-8"?>\n<testsuites ${counts}>\n<testsuite ${counts}>\n`
    .source;
  for (const turn of results.turns()) yield testOf(turn).replace(NOT_IN_XML, '\ufffd');
  if (shortfall)
    yield markup`<testcase classname="replay" name="All turns are replayed"><error message="${shortfall}"/></testcase>\n`
      .source;
  yield '</testsuite>\n</testsuites>\n';
}

function testOf(turn: ReplayedTurn): string {
  const { agent, input, outcome, difference, problems = [], turn_id } = turn;
  // CI follows a test by its name, which must not change when a line is added above it.
  const name = turn.case?.name ?? `${brief(input)} (${turn_id})`;
  const sides = difference && sidesOf(difference);
  const lines = [
    `${OUTCOME_NAMES[outcome]}: ${placeOf(turn)}`,
    sides?.before !== undefined && `- ${sides.before}`,
    sides && `+ ${sides.after}`,
    ...findingsOf(turn),
    isUnassessed(turn) && 'Nothing says whether it is better or worse.',
  ];
  const details = lines.filter(Boolean).join('\n');
  const message = problems.map((problem) => PROBLEM_TEXTS[problem]).join(' ');
  const body = message
    ? markup`<failure type="${problems[0]}" message="${message}">${details}</failure>`
    : markup`<system-out>${details}</system-out>`;
  return markup`<testcase classname="${brief(agent)}" name="${name}">${body}</testcase>\n`.source;
}
