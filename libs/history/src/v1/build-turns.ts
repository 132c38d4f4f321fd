import { apiTime } from './api-time';
import { groupRows } from './group-rows';
import { dropOversizedImageData, generatedImage } from './images';
import { readCall } from './read-call';
import { parseToolCallsContent } from './tool-calls-row';
import type { V1Row, V1Turn } from './types';

/** Turn numbers and the image budget both start afresh, so pass the rows of one response, oldest first. */
export function buildTurns(rows: readonly V1Row[]): V1Turn[] {
  const turns: V1Turn[] = [];
  for (const group of groupRows(rows)) {
    const turn = buildTurn(group, turns.length);
    if (turn) turns.push(turn);
  }
  dropOversizedImageData(turns);
  return turns;
}

function buildTurn(group: readonly V1Row[], turnNumber: number): V1Turn | undefined {
  const user = group.find((row) => row.role === 'user');
  const toolCalls = group.find((row) => row.role === 'tool_calls');
  const reply = group.find((row) => row.role === 'assistant');
  const opening = user ?? reply;
  if (!opening) return undefined;
  return {
    turn_number: turnNumber,
    ...(user && { user_message_id: user.id }),
    user_input: user?.content ?? '',
    response: reply?.content ?? null,
    state: reply ? 'Completed' : 'Failed',
    started_at: apiTime(opening.created_at),
    completed_at: reply ? apiTime(reply.created_at) : null,
    ...(toolCalls ? toolActivity(toolCalls, turnNumber) : { tool_calls: [] }),
  };
}

function toolActivity(
  row: V1Row,
  turnNumber: number,
): Pick<V1Turn, 'tool_calls' | 'generated_images' | 'narrative'> {
  const { entries, narrative } = parseToolCallsContent(row.content);
  const calls = entries.map(readCall);
  const images = calls.flatMap(
    (call, index) =>
      generatedImage(entries[index], call.call_id || `turn-${turnNumber}-image-${index}`) ?? [],
  );
  return {
    tool_calls: calls,
    ...(images.length > 0 && { generated_images: images }),
    ...(narrative !== undefined && { narrative }),
  };
}
