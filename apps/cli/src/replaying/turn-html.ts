import { diffWordsWithSpace } from 'diff';
import type { Difference, Line, ReplayedTurn } from '@threadlog/testing/replay';
import { brief } from '../render';
import { markup } from './markup';
import type { Markup } from './markup';
import { findingsOf, placeOf, problemTextsOf, totalsText } from './wording';

type Side = 'before' | 'after';
type CallLine = Extract<Line, { kind: 'call' }>;

/** Texts that are further apart are shown unmarked: the marks would cover all, and take long to find. */
const MOST_CHANGED_WORDS = 400;

export function turnHtml(turn: ReplayedTurn): Markup {
  const { conversation_id, turn_id, time, agent, input, outcome, verdict, problems = [] } = turn;
  const title = brief(input);
  const isOpen = outcome !== 'same' || problems.length > 0;
  const badge =
    verdict && outcome !== 'same' && markup`<span class="verdict is-${verdict}">${verdict}</span> `;
  const findings = [
    ...findingsOf(turn).map((text) => markup`<p>${text}</p>`),
    ...problemTextsOf(turn).map((text) => markup`<p class="error">${text}</p>`),
  ];
  return markup`<details class="turn ${outcome}"${isOpen && markup` open`}>
<summary>${badge}${title || '(no message)'}</summary>
<div class="body">
<small>${turn.case && `${placeOf(turn)} · `}${time && `${time} · `}agent ${agent} · conversation <code>${conversation_id}</code> · turn <code>${turn_id}</code></small>
${title !== input && markup`<p class="message">${input}</p>`}
${findings.length > 0 && markup`<div class="findings">${findings}</div>`}
<div class="sides">${sideHtml(turn, 'before')}${sideHtml(turn, 'after')}</div>
</div></details>
`;
}

function sideHtml(turn: ReplayedTurn, side: Side): Markup {
  const { models, lines, linesLeftOut, reply } = turn.outlines[side];
  const otherReply = turn.outlines[side === 'before' ? 'after' : 'before'].reply;
  const about = [...models.filter((model) => model !== 'unknown'), totalsText(turn[side])].join(' · ');
  return markup`<div class="side">
<h3>${side === 'before' ? 'Before' : 'After'} <small>${about}</small></h3>
${lines.map((line) => indented(line, lineHtml(line, turn, side)))}
${linesLeftOut > 0 && markup`<small>${linesLeftOut} more calls and texts are left out.</small>`}
${reply !== undefined && markup`<p class="reply">${marked(reply, otherReply, side)}</p>`}
${side === 'after' && turn.difference && noteHtml(turn.difference, reply !== undefined)}
</div>`;
}

function indented({ depth, agent }: Line, line: Markup): Markup {
  if (depth === 0) return line;
  return markup`<div class="member" style="margin-left: ${depth}rem"><small>${agent}</small>${line}</div>`;
}

function lineHtml(line: Line, { difference, outlines }: ReplayedTurn, side: Side): Markup {
  const otherSide = side === 'before' ? 'after' : 'before';
  if (line.kind === 'steer')
    return markup`<p class="message"><small>The user steered:</small> ${line.text}</p>`;
  if (line.kind === 'text') {
    const differs = difference?.kind === 'text' && difference[side] === line.text;
    return markup`<p>${marked(line.text, differs ? difference[otherSide] : undefined, side)}</p>`;
  }
  const differs = difference?.kind === 'call' && difference[side]?.call_id === line.id;
  const isCounterpart = (other: Line): other is CallLine =>
    differs &&
    other.kind === 'call' &&
    other.id === difference[otherSide]?.call_id &&
    other.name === line.name;
  const counterpart = outlines[otherSide].lines.find(isCounterpart);
  const result = markup`<details><summary>${line.isError ? 'Error' : 'Result'}</summary><pre>${line.result}</pre></details>`;
  return markup`<div class="call${differs && ' differs'}"><pre><b>${line.name}</b> ${marked(line.argumentsText, counterpart?.argumentsText, side)}</pre>${line.result !== undefined && result}</div>`;
}

/** A text, with the words marked that the other side lacks. */
function marked(text: string, other: string | undefined, side: Side): Markup {
  const [before, after] = side === 'before' ? [text, other ?? text] : [other ?? text, text];
  const pieces = before !== after && diffWordsWithSpace(before, after, { maxEditLength: MOST_CHANGED_WORDS });
  if (!pieces) return markup`${text}`;
  return markup`${pieces.map(({ value, added, removed }) => {
    if (removed) return side === 'before' && markup`<del>${value}</del>`;
    if (added) return side === 'after' && markup`<ins>${value}</ins>`;
    return value;
  })}`;
}

function noteHtml(difference: Difference, hasReply: boolean): Markup | undefined {
  if (difference.kind === 'text') return undefined;
  if (difference.kind === 'failure') return markup`<p class="error">${difference.error}</p>`;
  const note = difference.after
    ? `The recording has no such call at this point${hasReply ? '' : ', so the replay ends here'}.`
    : `${difference.agent} answered without calling ${difference.before?.name}.`;
  return markup`<p class="error">${note}</p>`;
}
