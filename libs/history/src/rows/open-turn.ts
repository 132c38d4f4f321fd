import { deriveId, isTooDeep, parseArguments } from '@threadlog/events';
import type { EventData, ThreadlogEvent } from '@threadlog/events';
import type { ExecutionRow, GateRow, MemberRunRow, ModelStepRow } from '../entities';
import { toolExecutionId } from './ids';
import { storableJson } from './storable';
import type { Call, Change, OpenTurn } from './view';

export interface TurnProgress {
  turn: OpenTurn;
  changes: Change[];
}

/** The events between a thread's start and its end. None of them writes a `conversation_messages` row. */
export function advanceTurn(turn: OpenTurn, event: ThreadlogEvent, at: string): TurnProgress {
  switch (event.type) {
    case 'StepCompleted':
      return stepCompleted(turn, event, at);
    case 'ActionStarted':
      return actionStarted(turn, event, at);
    case 'ActionExecuted':
    case 'ActionFailed':
      return actionEnded(turn, event, at);
    case 'GatePaused': {
      const gate = gateRow(turn, event, at);
      return withGates(turn, [...turn.gates, gate], gate);
    }
    case 'GateResolved': {
      const { gate_id, resolution, resolved_by } = event.data;
      const gate = turn.gates.find(({ id }) => id === gate_id);
      if (!gate) return { turn, changes: [] };
      return withGates(
        turn,
        turn.gates.filter((other) => other !== gate),
        { ...gate, resolution, resolved_by },
      );
    }
    default:
      return { turn, changes: [] };
  }
}

function stepCompleted(
  turn: OpenTurn,
  { data, subject, userid, version }: ThreadlogEvent<'StepCompleted'>,
  at: string,
): TurnProgress {
  const calls = data.calls.reduce(
    (known, { call_id, arguments_text }) =>
      known.has(call_id) ? known : known.set(call_id, { order: known.size, argumentsText: arguments_text }),
    turn.calls,
  );
  const { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens } = data.usage;
  const row: ModelStepRow = {
    id: deriveId(subject, 'step', version),
    conversation_id: subject,
    turn_id: turn.row.id,
    user_id: userid,
    execution_id: data.execution_id,
    agent: data.agent,
    iteration: data.iteration,
    provider: data.provider,
    model: data.model,
    remark: (data.calls.length > 0 && data.text) || null,
    reasoning: data.reasoning.flatMap(({ text }) => text || []).join('\n\n') || null,
    input_tokens,
    output_tokens,
    cache_read_tokens,
    cache_write_tokens,
    cost_usd: data.cost_usd,
    created_at: at,
  };
  return { turn: { ...turn, calls }, changes: [{ table: 'model_steps', row }] };
}

function callOf(turn: OpenTurn, callId: string): Call {
  return turn.calls.get(callId) ?? { order: turn.calls.size };
}

function withCall(turn: OpenTurn, callId: string, call: Call): TurnProgress {
  return { turn: { ...turn, calls: turn.calls.set(callId, call) }, changes: rowsOfCall(call) };
}

export function rowsOfCall({ execution, memberRun }: Call): Change[] {
  const changes: Change[] = [];
  if (execution) changes.push({ table: 'tool_executions', row: execution });
  if (memberRun) changes.push({ table: 'message_steps', row: memberRun });
  return changes;
}

function actionStarted(
  turn: OpenTurn,
  { data, subject }: ThreadlogEvent<'ActionStarted'>,
  at: string,
): TurnProgress {
  const executionId = data.member_execution_id;
  const memberRun: MemberRunRow | undefined =
    executionId === undefined
      ? undefined
      : {
          id: deriveId(subject, 'member', executionId),
          conversation_id: subject,
          turn_id: turn.row.id,
          message_id: null,
          execution_id: executionId,
          call_id: data.call_id,
          success: null,
          agent_name: data.action_name,
          step_order: turn.memberRuns,
          tool_call: null,
          prediction: null,
          created_at: at,
        };
  const call = callOf(turn, data.call_id);
  const memberRuns = turn.memberRuns + (memberRun ? 1 : 0) - (call.memberRun ? 1 : 0);
  return withCall({ ...turn, memberRuns }, data.call_id, { ...call, start: { ...data, at }, memberRun });
}

/** A result that is recorded again replaces the first, in the same row and at the same place. */
function actionEnded(
  turn: OpenTurn,
  event: ThreadlogEvent<'ActionExecuted' | 'ActionFailed'>,
  at: string,
): TurnProgress {
  const { data, subject } = event;
  const call = callOf(turn, data.call_id);
  const success = event.type === 'ActionExecuted' ? event.data : undefined;
  const failure = event.type === 'ActionFailed' ? event.data : undefined;
  const source = call.start ?? failure;
  const execution: ExecutionRow = {
    id: toolExecutionId(subject, turn.row.id, data.call_id),
    conversation_id: subject,
    turn_id: turn.row.id,
    message_id: null,
    user_id: event.userid,
    call_id: data.call_id,
    call_order: call.order,
    execution_id: data.execution_id,
    agent_id: data.agent,
    tool_type: source?.tool_type ?? 'local',
    tool_name: data.action_name,
    server_name: source?.server_name ?? null,
    input_params: inputOf(call),
    output_result: success?.output ?? null,
    output_ref: success?.output_ref ?? null,
    success: success !== undefined,
    error_message: failure?.error ?? null,
    failure_reason: failure?.reason ?? null,
    duration_ms: data.duration_ms,
    iteration: data.iteration,
    started_at: call.start?.at ?? null,
    created_at: at,
  };
  const memberRun = call.memberRun && {
    ...call.memberRun,
    ...memberOutput(success),
    success: execution.success,
  };
  return withCall(turn, data.call_id, { ...call, execution, memberRun });
}

function memberOutput(result?: EventData<'ActionExecuted'>): Pick<MemberRunRow, 'tool_call' | 'prediction'> {
  const parsed = result?.structured ? parseArguments(result.output) : undefined;
  return parsed && 'value' in parsed
    ? { tool_call: parsed.value, prediction: null }
    : { tool_call: null, prediction: result?.output ?? null };
}

/** What the tool ran with; for a call that never ran, what the model asked for, as text if it is not JSON. */
function inputOf({ start, argumentsText = '' }: Call): unknown {
  if (start) return checkedDepth(start.arguments);
  const parsed = parseArguments(argumentsText);
  return 'value' in parsed ? parsed.value : argumentsText;
}

function checkedDepth(value: unknown): unknown {
  if (isTooDeep(value)) throw new Error('its arguments nest too deeply');
  return value;
}

function gateRow(
  turn: OpenTurn,
  { data, subject, userid }: ThreadlogEvent<'GatePaused'>,
  at: string,
): GateRow {
  return {
    id: data.gate_id,
    conversation_id: subject,
    turn_id: turn.row.id,
    user_id: userid,
    call_id: data.call_id,
    tool_name: data.action_name,
    description: data.description,
    parameters: storableJson(checkedDepth(data.arguments)),
    agent_chain: data.agent_chain,
    resolution: null,
    resolved_by: null,
    created_at: at,
    expires_at: data.expires_at,
  };
}

function withGates(turn: OpenTurn, gates: GateRow[], changed: GateRow): TurnProgress {
  const row = { ...turn.row, state: gates.length > 0 ? ('paused' as const) : ('running' as const) };
  return {
    turn: { ...turn, row, gates },
    changes: [
      { table: 'gates', row: changed },
      { table: 'turns', row },
    ],
  };
}
