import type { PendingGate, ToolCall, Turn } from '@threadlog/client';
import { CUT_NOTES } from '@threadlog/turn';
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

export function renderTurn(turn: Turn): string {
  return `> ${turn.user_input}\n${renderOutcome(turn)}`;
}

export function renderGate({
  request_id,
  tool_name,
  parameters,
}: Pick<PendingGate, 'request_id' | 'tool_name' | 'parameters'>): string {
  return `${request_id}  ${tool_name} ${parameters}`;
}
