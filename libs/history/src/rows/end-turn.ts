import type { ThreadEnd, ThreadlogEvent } from '@threadlog/events';
import { cutOf } from '@threadlog/turn';
import type { MessageRow, TurnRow } from '../entities';
import { toolCallsContent } from '../v1';
import { assistantRowId, toolCallsRowId } from './ids';
import { lastStepRows, rowsOfCall } from './open-turn';
import { storedCall } from './stored-call';
import { toRowTime } from './time';
import type { RowChange, ProjectedTurn } from './view';

/** `clock` is the end's time in microseconds. The microsecond before it is free, for the `tool_calls` row. */
export function endTurn(turn: ProjectedTurn, event: ThreadlogEvent<ThreadEnd>, clock: number): RowChange[] {
  const { usage, cost_usd } = event.data;
  const ended: TurnRow = { ...turn.row, usage, cost_usd, ended_at: toRowTime(clock) };
  const gates = turn.gates.map((gate): RowChange => ({
    table: 'gates',
    row: { ...gate, resolution: 'cancelled' },
  }));
  if (event.type === 'ThreadCompleted') {
    const reason = cutOf(event.data.finish_reason) ?? null;
    return [...gates, ...completed(turn, { ...ended, reason }, event.data.response, clock)];
  }
  const row: TurnRow = {
    ...ended,
    state: event.type === 'ThreadFailed' ? 'failed' : 'stopped',
    reason: event.data.reason,
    partial_text: event.data.partial_text ?? null,
    error: event.type === 'ThreadFailed' ? event.data.error : null,
    public_error: event.type === 'ThreadFailed' ? (event.data.public_error ?? null) : null,
  };
  return [...gates, ...lastStepRows(turn, event, row.agent ?? '', toRowTime(clock)), { table: 'turns', row }];
}

/** The only place where a turn becomes v1 rows. */
function completed(turn: ProjectedTurn, ended: TurnRow, response: string | null, clock: number): RowChange[] {
  const { conversation_id, id: turnId } = ended;
  const message_id = assistantRowId(conversation_id, turnId);
  const calls = [...turn.calls.values()].sort((a, b) => a.order - b.order);
  const executions = calls.flatMap(({ execution }) => execution ?? []);

  const message = (id: string, role: string, content: string, created_at: string): RowChange => {
    const row: MessageRow = { id, conversation_id, role, content, created_at };
    return { table: 'conversation_messages', row };
  };
  const user = () =>
    message(ended.user_message_id, 'user', ended.user_input, ended.started_at ?? ended.received_at);
  const toolCalls = () =>
    message(
      toolCallsRowId(conversation_id, turnId),
      'tool_calls',
      toolCallsContent(executions.map(storedCall)),
      toRowTime(clock - 1),
    );
  return [
    // To a v1 reader, an `assistant` row that follows no `user` row is a turn of its own.
    ...(ended.replied_by === null ? [user()] : []),
    ...(executions.length > 0 ? [toolCalls()] : []),
    message(message_id, 'assistant', response ?? '', toRowTime(clock)),
    { table: 'turns', row: { ...ended, state: 'completed', message_id } },
    ...calls.flatMap(({ execution, memberRun }) =>
      rowsOfCall({
        execution: execution && { ...execution, message_id },
        memberRun: memberRun && { ...memberRun, message_id },
      }),
    ),
  ];
}
