import { OUTCOMES } from '@threadlog/testing/replay';
import type { ReplayVerdict } from '@threadlog/testing/replay';
import { counted } from '../render';
import { markup } from './markup';
import { STYLE } from './report-style';
import type { Results, ReplaySummary } from './results';
import { turnHtml } from './turn-html';
import { OUTCOME_NAMES, shortfallOf, totalsText } from './wording';

/** A browser would struggle with more. */
const MOST_TURNS = 2000;

const heading = (outcome: ReplayVerdict) =>
  OUTCOME_NAMES[outcome].replace(/^./, (letter) => letter.toUpperCase());

/** One page, in pieces. It has no script, and its policy lets it load nothing. */
export function* htmlReport(config: string, summary: ReplaySummary, results: Results): Generator<string> {
  const { counts, before, after } = summary;
  const notices = [
    shortfallOf(summary),
    results.count > MOST_TURNS && `This page shows the first ${MOST_TURNS} turns. --json lists them all.`,
  ];
  const tile = (outcome: ReplayVerdict) =>
    markup`<a class="${outcome}"${counts[outcome] > 0 && markup` href="#${outcome}"`}><b>${counts[outcome]}</b> ${OUTCOME_NAMES[outcome]}</a>`;
  yield markup`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Replay with ${config}</title>
<style>${STYLE}</style>
<main>
<h1>Replay of ${counted(results.count, 'turn')}</h1>
<small>with <code>${config}</code>, at ${new Date().toISOString()}</small>
<nav class="counts">${OUTCOMES.map(tile)}</nav>
<dl class="totals"><div><dt>Before</dt><dd>${totalsText(before)}</dd></div><div><dt>After</dt><dd>${totalsText(after)}</dd></div></dl>
${counts.calls_changed + counts.failed > 0 && markup`<small>A turn ends at its first changed call or failure, so "after" lacks the rest of it.</small>`}
${notices.map((notice) => notice && markup`<p class="notice">${notice}</p>`)}
`.source;

  let section: ReplayVerdict | undefined;
  for (const turn of results.turns(MOST_TURNS)) {
    if (turn.outcome !== section) yield markup`<h2 id="${turn.outcome}">${heading(turn.outcome)}</h2>`.source;
    section = turn.outcome;
    yield turnHtml(turn).source;
  }
  yield '</main>\n</html>\n';
}
