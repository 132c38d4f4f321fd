import { OUTCOMES } from '@threadlog/testing/replay';
import type { ReplayVerdict } from '@threadlog/testing/replay';
import { counted } from '../render';
import { markup } from './markup';
import { STYLE } from './report-style';
import type { Results, ReplaySummary, Section } from './results';
import { turnHtml } from './turn-html';
import { conclusionsOf, OUTCOME_NAMES, shortfallOf, totalsText } from './wording';

/** A browser would struggle with more. */
const MOST_TURNS = 2000;

const heading = (section: Section) =>
  (section === 'failing' ? 'failing the check' : OUTCOME_NAMES[section]).replace(/^./, (letter) =>
    letter.toUpperCase(),
  );

/** One page, in pieces. It has no script, and its policy lets it load nothing. */
export function* htmlReport(config: string, summary: ReplaySummary, results: Results): Generator<string> {
  const { counts, before, after } = summary;
  const notices = [
    shortfallOf(summary),
    results.count > MOST_TURNS && `This page shows the first ${MOST_TURNS} turns. --json lists them all.`,
  ];
  const conclusions = conclusionsOf(summary, results).map((line) => markup`<p>${line}</p>`);
  const tile = (outcome: ReplayVerdict) =>
    markup`<a class="${outcome}"${results.has(outcome) && markup` href="#${outcome}"`}><b>${counts[outcome]}</b> ${OUTCOME_NAMES[outcome]}</a>`;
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
${conclusions.length > 0 && markup`<div class="conclusions">${conclusions}</div>`}
<dl class="totals"><div><dt>Before</dt><dd>${totalsText(before)}</dd></div><div><dt>After</dt><dd>${totalsText(after)}</dd></div></dl>
${counts.calls_changed + counts.failed > 0 && markup`<small>A turn ends at a failure, or at a changed call that has no result, so "after" may lack the rest of it.</small>`}
${notices.map((notice) => notice && markup`<p class="notice">${notice}</p>`)}
`.source;

  let section: Section | undefined;
  for (const turn of results.turns(MOST_TURNS)) {
    const own = results.sectionOf(turn);
    if (own !== section) yield markup`<h2 id="${own}">${heading(own)}</h2>`.source;
    section = own;
    yield turnHtml(turn).source;
  }
  yield '</main>\n</html>\n';
}
