import { pick } from 'es-toolkit/object';
import { billedIn, deriveId, isCopy, usageIn } from '@threadlog/events';
import type { Billed, EventData, ThreadlogEvent, ToolStepEvent } from '@threadlog/events';
import {
  argumentsOf,
  asParagraphs,
  isPaused,
  isTooDeep,
  parseOutput,
  spoken,
  withToolStep,
} from '@threadlog/turn';
import type { CallResult, OpenCall } from '@threadlog/turn';
import type { ExecutionRow, GateRow, MemberRunRow, ModelStepRow, TurnRow } from '../entities';
import { searchedAnswer } from './answers';
import { modelStepId, toolExecutionId } from './ids';
import { storableJson } from './storable';
import { storedSteps } from './tool-steps';
import { storedVerdict } from './verdicts';
import type { ProjectedCall, ProjectedTurn, RowChange } from './view';

export interface TurnProgress {
  turn: ProjectedTurn;
  changes: RowChange[];
}

/** The events between a thread's start and its end. None of them writes a `conversation_messages` row. */
export function advanceTurn(before: ProjectedTurn, event: ThreadlogEvent, at: string): TurnProgress {
  const { turn, changes } = apply(before, event, at);
  const state = (turn.gates.length > 0 || turn.hasWaited) && isPaused(openCalls(turn)) ? 'paused' : 'running';
  // After a gate the row is written even if it seems the same: an earlier release may have stored it as paused.
  if (state === turn.row.state && event.type !== 'GateResolved') return { turn, changes };
  const row: TurnRow = { ...turn.row, state };
  return { turn: { ...turn, row }, changes: [...changes, { table: 'turns', row }] };
}

function openCalls({ calls, gates }: ProjectedTurn): OpenCall[] {
  const atGates = new Set(gates.map((gate) => gate.call_id));
  return [...calls].flatMap(([id, call]): OpenCall | [] => {
    const { runId, start, maxParallel, isAwaited, sleep, isWoken, hasEnded } = call;
    if (hasEnded) return [];
    const isAtRest = atGates.has(id) || isAwaited || sleep !== undefined;
    const status = isAtRest ? 'paused' : start && !isWoken ? 'running' : 'waiting';
    return { runId, status, maxParallel, memberRunId: start?.member_execution_id };
  });
}

function apply(turn: ProjectedTurn, event: ThreadlogEvent, at: string): TurnProgress {
  switch (event.type) {
    case 'StepCompleted':
      return stepCompleted(turn, event, at);
    case 'ContextCompacted':
    case 'StepWaiting':
      return { turn, changes: billRows(turn, event, at) };
    case 'ActionStarted':
      return actionStarted(turn, event, at);
    case 'ActionWaiting':
      return waiting(turn, event.data, { isAwaited: true });
    case 'ActionSleeping':
      return waiting(turn, event.data, { sleep: event.data.step });
    case 'ToolStepStarted':
    case 'ToolStepCompleted':
    case 'ToolStepFailed':
      return toolStepChanged(turn, event);
    case 'FileAttached':
      return fileAttached(turn, event);
    case 'ActionExecuted':
    case 'ActionFailed':
      return actionEnded(turn, event, at);
    case 'GatePaused': {
      const row = gateRow(turn, event, at);
      const call = {
        ...callOf(turn, event.data),
        laterArguments: event.data.arguments,
        onCall: event.data.on_call,
      };
      const calls = turn.calls.set(row.call_id, call);
      // A copied gate was closed long ago, and must not be listed as open meanwhile.
      const changes: RowChange[] = isCopy(event) ? [] : [{ table: 'gates', row }];
      return { turn: { ...turn, calls, gates: [...turn.gates, row] }, changes };
    }
    case 'GateResolved':
      return gateResolved(turn, event.data);
    default:
      return { turn, changes: [] };
  }
}

function waiting(turn: ProjectedTurn, named: NamesCall, wait: Partial<ProjectedCall>): TurnProgress {
  const calls = turn.calls.set(named.call_id, { ...callOf(turn, named), ...wait });
  return { turn: { ...turn, calls, hasWaited: true }, changes: [] };
}

function toolStepChanged(turn: ProjectedTurn, event: ThreadlogEvent<ToolStepEvent>): TurnProgress {
  const call = callOf(turn, event.data);
  const steps = withToolStep(call.steps, event);
  const woken = call.sleep === event.data.step && { sleep: undefined, isWoken: true };
  const execution = call.execution && { ...call.execution, steps: storedSteps(steps, true) };
  return withCall(turn, event.data.call_id, { ...call, ...woken, steps, execution });
}

function fileAttached(turn: ProjectedTurn, { data, subject }: ThreadlogEvent<'FileAttached'>): TurnProgress {
  const { call_id, file } = data;
  const call = callOf(turn, data);
  const calls = turn.calls.set(call_id, { ...call, attachments: [...(call.attachments ?? []), file] });
  const row = { conversation_id: subject, id: file.id, file };
  return { turn: { ...turn, calls }, changes: [{ table: 'attached_files', row }] };
}

function gateResolved(turn: ProjectedTurn, data: EventData<'GateResolved'>): TurnProgress {
  const { gate_id, call_id, resolution, resolved_by, reason = null, arguments: edited } = data;
  const gate = turn.gates.find(({ id }) => id === gate_id);
  const call = turn.calls.get(call_id);
  if (!gate || !call) return { turn, changes: [] };
  const calls = turn.calls.set(call_id, { ...call, laterArguments: edited ?? call.laterArguments });
  return {
    turn: { ...turn, calls, gates: turn.gates.filter((other) => other !== gate) },
    changes: [{ table: 'gates', row: { ...gate, resolution, resolved_by, reason } }],
  };
}

function stepCompleted(
  turn: ProjectedTurn,
  event: ThreadlogEvent<'StepCompleted'>,
  at: string,
): TurnProgress {
  const { data } = event;
  const { execution_id: runId, max_parallel: maxParallel, release = null } = data;
  const calls = data.calls.reduce(
    (known, { call_id, arguments_text: askedText }) =>
      known.has(call_id)
        ? known
        : known.set(call_id, { order: known.size, release, runId, maxParallel, askedText }),
    turn.calls,
  );
  const said = {
    iteration: data.iteration,
    remark: (data.calls.length > 0 && data.text) || null,
    reasoning: asParagraphs(data.reasoning) || null,
    on_reply: storedVerdict(data.on_reply),
  };
  const after = { ...turn, calls, release };
  const row = modelStepRow(after, event, at, data, said);
  const isAnswer = runId === turn.ownRunId && data.calls.length === 0;
  const answer = isAnswer ? { ...row, remark: spoken(data).text || null } : undefined;
  return { turn: { ...after, answer }, changes: [{ table: 'model_steps', row }] };
}

/** A summary has a row too, and so have paid tries that gave no step, so that every sum of cost includes them. */
function billRows(turn: ProjectedTurn, event: ThreadlogEvent, at: string): RowChange[] {
  const billed = billedIn(event);
  const unsaid = { iteration: 0, remark: null, reasoning: null, on_reply: null };
  return billed ? [{ table: 'model_steps', row: modelStepRow(turn, event, at, billed, unsaid) }] : [];
}

function modelStepRow(
  turn: ProjectedTurn,
  { subject, userid, version, source }: ThreadlogEvent,
  at: string,
  billed: Billed,
  said: Pick<ModelStepRow, 'iteration' | 'remark' | 'reasoning' | 'on_reply'>,
): ModelStepRow {
  return {
    id: modelStepId(subject, version),
    ...placeOf(turn, at),
    user_id: userid,
    release: turn.release,
    ...pick(billed, ['execution_id', 'agent', 'provider', 'model', 'cost_usd']),
    ...said,
    ...usageIn(billed.usage),
    is_copy: isCopy({ source }),
  };
}

const placeOf = ({ row }: ProjectedTurn, at: string) => ({
  conversation_id: row.conversation_id,
  turn_id: row.id,
  created_at: at,
});

type NamesCall = { call_id: string; execution_id: string };

function callOf({ calls, release }: ProjectedTurn, named: NamesCall): ProjectedCall {
  return calls.get(named.call_id) ?? { order: calls.size, release, runId: named.execution_id, askedText: '' };
}

function withCall(turn: ProjectedTurn, callId: string, call: ProjectedCall): TurnProgress {
  return { turn: { ...turn, calls: turn.calls.set(callId, call) }, changes: rowsOfCall(call) };
}

export function rowsOfCall({
  execution,
  memberRun,
}: Pick<ProjectedCall, 'execution' | 'memberRun'>): RowChange[] {
  const changes: RowChange[] = [];
  if (execution) changes.push({ table: 'tool_executions', row: execution });
  if (memberRun) changes.push({ table: 'message_steps', row: memberRun });
  return changes;
}

function actionStarted(
  turn: ProjectedTurn,
  { data, subject }: ThreadlogEvent<'ActionStarted'>,
  at: string,
): TurnProgress {
  const executionId = data.member_execution_id;
  const memberRun: MemberRunRow | undefined =
    executionId === undefined
      ? undefined
      : {
          id: deriveId(subject, 'member', executionId),
          ...placeOf(turn, at),
          message_id: null,
          execution_id: executionId,
          call_id: data.call_id,
          success: null,
          agent_name: data.action_name,
          step_order: turn.memberRuns,
          tool_call: null,
          prediction: null,
        };
  const call = callOf(turn, data);
  const memberRuns = turn.memberRuns + (memberRun ? 1 : 0) - (call.memberRun ? 1 : 0);
  const startedAt = data.durable ? (call.startedAt ?? at) : at;
  const started = {
    ...call,
    start: data,
    startedAt,
    isWoken: false,
    laterArguments: data.arguments,
    onCall: data.on_call ?? call.onCall,
    memberRun,
  };
  return withCall({ ...turn, memberRuns }, data.call_id, started);
}

/** A result that is recorded again replaces the first, in the same row and at the same place. */
function actionEnded(turn: ProjectedTurn, event: CallResult, at: string): TurnProgress {
  const { data, subject } = event;
  const call = callOf(turn, data);
  const success = event.type === 'ActionExecuted' ? event.data : undefined;
  const failure = event.type === 'ActionFailed' ? event.data : undefined;
  const execution: ExecutionRow = {
    id: toolExecutionId(subject, turn.row.id, data.call_id),
    ...placeOf(turn, at),
    message_id: null,
    user_id: event.userid,
    ...pick(data, ['call_id', 'execution_id', 'iteration', 'duration_ms']),
    call_order: call.order,
    release: call.release,
    agent_id: data.agent,
    tool_type: call.start?.tool_type ?? data.tool_type ?? 'local',
    tool_name: data.action_name,
    server_name: call.start?.server_name ?? data.server_name ?? null,
    input_params: checkedDepth(argumentsOf(call)),
    output_result: success?.output ?? null,
    output_ref: success?.output_ref ?? null,
    files: call.attachments ? [...(success?.files ?? []), ...call.attachments] : (success?.files ?? null),
    steps: storedSteps(call.steps, true),
    success: success !== undefined,
    error_message: failure?.error ?? null,
    public_error: failure?.public_error ?? null,
    failure_reason: failure?.reason ?? null,
    on_call: storedVerdict(failure?.on_call ?? call.onCall),
    on_result: storedVerdict(data.on_result),
    answered_by: (data.is_answer && data.supplied_by) || null,
    started_at: call.startedAt ?? null,
    is_copy: isCopy(event),
  };
  const memberRun = call.memberRun && {
    ...call.memberRun,
    ...memberOutput(event),
    success: execution.success,
  };
  const ended = withCall(turn, data.call_id, { ...call, hasEnded: true, execution, memberRun });
  if (data.is_answer) ended.changes.push(...searchedAnswer(execution));
  if (event.type === 'ActionFailed') ended.changes.push(...lastStepRows(turn, event, data.action_name, at));
  return ended;
}

/** For an event that ends a run of `agent`: what its last step has cost, and whether that was cut short. */
export function lastStepRows(
  turn: ProjectedTurn,
  event: ThreadlogEvent<'ActionFailed' | 'ThreadFailed' | 'ThreadStopped'>,
  agent: string,
  at: string,
): RowChange[] {
  const { data, subject, version } = event;
  const paid = billRows(turn, event, at);
  if (!data.cut_step) return paid;
  const id = modelStepId(subject, version);
  return [
    ...paid,
    {
      table: 'cut_steps',
      row: { id, ...placeOf(turn, at), agent, reasoning: data.partial_reasoning ?? null },
    },
  ];
}

function memberOutput({ type, data }: CallResult): Pick<MemberRunRow, 'tool_call' | 'prediction'> {
  if (type === 'ActionFailed') return { tool_call: null, prediction: data.partial_text ?? null };
  const tool_call = data.structured ? parseOutput(data.output) : undefined;
  return tool_call === undefined
    ? { tool_call: null, prediction: data.output }
    : { tool_call, prediction: null };
}

function checkedDepth(value: unknown): unknown {
  if (isTooDeep(value)) throw new Error('its arguments nest too deeply');
  return value;
}

function gateRow(
  turn: ProjectedTurn,
  { data, userid, tenant }: ThreadlogEvent<'GatePaused'>,
  at: string,
): GateRow {
  return {
    id: data.gate_id,
    ...placeOf(turn, at),
    user_id: userid,
    tenant,
    ...pick(data, ['call_id', 'description', 'agent_chain', 'expires_at']),
    tool_name: data.action_name,
    parameters: storableJson(checkedDepth(data.arguments)),
    approvers: data.approvers ?? null,
    already_ran: data.already_ran ?? null,
    resolution: null,
    resolved_by: null,
    reason: null,
  };
}
