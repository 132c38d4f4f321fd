import type { Shape } from '@threadlog/api';
import type { ToolCall, Turn } from '@threadlog/api/client';
import { alreadyRanWarning, CUT_NOTES } from '@threadlog/turn';
import type { Cut } from '@threadlog/turn';

const oneLine = (text: string) => text.replace(/\s+/g, ' ').trim();

const BRIEF_CHARACTERS = 200;

/** The beginning of a text, on one line. */
export function brief(text: string): string {
  const characters = [...oneLine(text.slice(0, BRIEF_CHARACTERS * 10))];
  return characters.slice(0, BRIEF_CHARACTERS).join('') + (characters.length > BRIEF_CHARACTERS ? '…' : '');
}

function renderCall({ name, has_error, error, result_preview }: ToolCall): string {
  return `  ${has_error ? '✗' : '✓'} ${oneLine(name)}: ${oneLine((has_error ? error : result_preview) ?? '')}`;
}

export const renderCut = (cutBy: Cut) => `[${cutBy}: ${CUT_NOTES[cutBy]}]`;

function renderOutcome({ tool_calls, response, finish_reason, state }: Turn): string {
  return [
    ...tool_calls.map(renderCall),
    ...(response ? [response] : []),
    ...(finish_reason ? [renderCut(finish_reason)] : []),
    ...(state === 'Completed' ? [] : [`[${state}]`]),
  ].join('\n');
}

/** Only a user's words are quoted. A job's report says in its first line that it is one. */
function renderOpening({ user_input, job, replied_by }: Turn): string {
  if (replied_by !== undefined) return `[Reply by ${oneLine(replied_by)}]`;
  return job ? user_input : `> ${user_input.replaceAll('\n', '\n> ')}`;
}

export function renderTurn(turn: Turn): string {
  const marks = [
    ...(turn.files ?? []).map(({ filename, media_type }) => `[File: ${oneLine(filename ?? media_type)}]`),
    ...(turn.superseded ? ['[Superseded by an edit]'] : []),
  ];
  return [renderOpening(turn), ...marks, renderOutcome(turn)].join('\n');
}

type ShownGate = Pick<
  Shape<'ListedGate'>,
  'request_id' | 'tool_name' | 'parameters' | 'approvers' | 'already_ran' | 'user_id' | 'tenant'
>;

export const waitsFor = (approvers: string[]) => `waits for someone with the role ${approvers.join(' or ')}`;

export function renderGate({
  request_id,
  tool_name,
  parameters,
  approvers,
  already_ran,
  user_id,
  tenant,
}: ShownGate): string {
  const warning = already_ran ? `\n  ${alreadyRanWarning(already_ran)}` : '';
  const call = `${request_id}  ${tool_name} ${parameters}${warning}`;
  if (!approvers) return call;
  const asker =
    user_id === undefined ? '' : `asked by ${user_id}${tenant === undefined ? '' : ` of ${tenant}`}; `;
  return `${call}\n  ${asker}${waitsFor(approvers)}`;
}

export const counted = (number: number, noun: string) => `${number} ${noun}${number === 1 ? '' : 's'}`;

const LISTED_IDS = 10;

export function listedIds(ids: string[]): string[] {
  const more = ids.length - LISTED_IDS;
  const lines = ids.slice(0, LISTED_IDS).map((id) => `  ${id}`);
  return more > 0 ? [...lines, `  and ${more} more; --json lists them all`] : lines;
}
