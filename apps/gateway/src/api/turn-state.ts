import { isDeepStrictEqual } from 'node:util';
import { omit } from 'es-toolkit/object';
import { asShape } from '@threadlog/api';
import type { CallState, ModelStep, TurnState } from '@threadlog/api/client';
import { addTotals, deriveId, IMPORTED_AGENT, NO_TOTALS, NO_USAGE, usageIn } from '@threadlog/events';
import type { Totals } from '@threadlog/events';
import {
  apiTime,
  describeFiles,
  isOpenTurn,
  messagesOf,
  publicStep,
  storableText,
  storedSteps,
  toolExecutionId,
} from '@threadlog/history';
import type {
  GateRow,
  MarkedTurn,
  MemberRunRow,
  ModelStepRow,
  TurnDetails,
  TurnRow,
} from '@threadlog/history';
import { argumentsOf, exactInputOf, isOpen, PUBLIC_WAIT_ERROR } from '@threadlog/turn';
import type { FollowedCall, FollowedTurn } from '@threadlog/turn';
import { agentStep, eventTime, modelWait, toolStep, withCallFields } from './present';
import { closingOf, decisionOf } from './present-gates';
import type { Viewing } from './present-gates';

/** What a call that has not ended, or that v1 stored, does not have. */
const NO_DETAILS = {
  tool_type: 'local',
  server_name: null,
  output_result: null,
  output_truncated: false,
  error_message: null,
  failure_reason: null,
  duration_ms: null,
  started_at: null,
  ended_at: null,
} as const;

/** `shown` is the turn as history has it. `open` is the fold of the turn that is open, if any is. */
export function turnState(
  conversationId: string,
  shown: MarkedTurn,
  details: TurnDetails,
  open: FollowedTurn,
  viewing: Viewing,
): TurnState {
  const row = details.turns.find((turn) => turn.user_message_id === shown.user_message_id);
  if (!row) return importedTurn(conversationId, shown);
  const ofTurn = <Row extends { turn_id: string }>(rows: Row[]) =>
    rows.filter(({ turn_id }) => turn_id === row.id);
  const ended = ofTurn(details.executions).map(endedCall);
  const model_steps = ofTurn(details.modelSteps).map(modelStep);
  const totals = row.usage
    ? { usage: row.usage, cost_usd: row.cost_usd }
    : model_steps.reduce<Totals>(addTotals, NO_TOTALS);
  const calls = isOpenTurn(row) ? withOpenCalls(row, ended, open, viewing) : ended;
  const gates = new Map(ofTurn(details.gates).map((gate) => [gate.call_id, gate]));
  const decided = (call: CallState) =>
    withDecision(call, gates.get(storableText(call.call_id)), details, viewing);
  const cutSteps = ofTurn(details.cutSteps).map(({ agent, reasoning }) => ({ agent, reasoning }));
  const isFromTranscript = row.agent === IMPORTED_AGENT && isDeepStrictEqual(row.usage, NO_USAGE);
  return asShape('TurnState', {
    ...row,
    sent_by: row.sent_by ?? undefined,
    steers: row.steers ? steersOf(row) : undefined,
    release: row.release ?? undefined,
    on_message: row.on_message ?? undefined,
    untimed: isFromTranscript || undefined,
    cut_steps: cutSteps.length > 0 ? cutSteps : undefined,
    ...marksOf(shown),
    imported: false,
    response: shown.response ?? row.partial_text,
    finish_reason: shown.finish_reason,
    reason: row.state === 'completed' ? null : row.reason,
    ...totals,
    received_at: apiTime(row.received_at),
    started_at: row.started_at && apiTime(row.started_at),
    ended_at: row.ended_at && apiTime(row.ended_at),
    executions: calls.map(decided),
    steps: ofTurn(details.memberRuns).map((run) => ({
      ...agentStep(run),
      call_id: run.call_id,
      status: runStatus(run, row),
    })),
    model_steps,
    model_waits: isOpenTurn(row) ? modelWaitsOf(open, viewing) : undefined,
    ...(details.isAbridged && row.started_at !== null && { abridged: true }),
  });
}

function modelWaitsOf({ waitingSteps }: FollowedTurn, { caller }: Viewing) {
  if (waitingSteps.isEmpty()) return undefined;
  return [...waitingSteps.values()].map((wait) =>
    modelWait(caller.endUser ? { ...wait, error: PUBLIC_WAIT_ERROR } : wait),
  );
}

const marksOf = ({ superseded, files, metadata, feedback, ratings, job, replied_by }: MarkedTurn) => ({
  superseded,
  files,
  metadata,
  feedback,
  ratings,
  job,
  replied_by,
});

function steersOf(row: TurnRow): TurnState['steers'] {
  return messagesOf(row).steers.map(({ id, content, sent_by, file_ids, metadata, iteration }) => ({
    id,
    content,
    sent_by,
    file_ids,
    metadata: metadata ? (JSON.parse(metadata) as TurnState['metadata']) : undefined,
    iteration,
  }));
}

/** A call has the arguments that were approved, so an edit shows as a difference from its gate's. */
function withDecision(call: CallState, gate: GateRow | undefined, details: TurnDetails, viewing: Viewing) {
  const closing = gate && closingOf(gate);
  if (!closing) return call;
  // Texts that were cut cannot be compared.
  const approved = details.isAbridged ? undefined : call.input_params;
  const decision = decisionOf(gate, { ...closing, arguments: approved }, viewing);
  return { ...call, decision: omit(decision, ['edited_parameters']) };
}

/** Calls that have ended come from their table, which lacks those that were removed. */
function withOpenCalls(
  row: TurnRow,
  ended: CallState[],
  { calls }: FollowedTurn,
  viewing: Viewing,
): CallState[] {
  const byId = new Map(ended.map((call) => [call.call_id, call]));
  return [...calls.values()].flatMap((call) =>
    isOpen(call) ? openCall(row, call, viewing) : (byId.get(storableText(call.id)) ?? []),
  );
}

export function openCall(
  { conversation_id, id: turnId }: Pick<TurnRow, 'conversation_id' | 'id'>,
  call: FollowedCall,
  { caller }: Pick<Viewing, 'caller'>,
): CallState {
  const steps = storedSteps(call.steps, false);
  return {
    ...NO_DETAILS,
    id: toolExecutionId(conversation_id, turnId, call.id),
    status: call.status,
    wait: call.wait?.kind,
    expires_at: call.wait && eventTime(call.wait.expiresAt),
    sleeps_until: call.sleep && eventTime(call.sleep.until),
    steps: steps?.map((step) => toolStep(caller.endUser ? publicStep(step) : step)),
    files: describeFiles(conversation_id, call.attachments),
    call_id: call.id,
    execution_id: call.runId,
    agent_id: call.agent,
    iteration: call.iteration,
    tool_type: call.toolType ?? 'local',
    tool_name: call.name,
    server_name: call.serverName ?? null,
    input_params: argumentsOf(call),
    input_text: exactInputOf(call),
    started_at: call.startedAt ? eventTime(call.startedAt) : null,
  };
}

function endedCall(row: TurnDetails['executions'][number]): CallState {
  const call = withCallFields(row, row.is_output_cut || undefined);
  return asShape('CallState', {
    ...call,
    status: row.success ? 'succeeded' : 'failed',
    ended_at: call.created_at,
  });
}

function runStatus({ success }: MemberRunRow, turn: TurnRow) {
  if (success === null && isOpenTurn(turn)) return 'running';
  return success ? 'succeeded' : 'failed';
}

function modelStep(row: ModelStepRow): ModelStep {
  return asShape('ModelStep', {
    ...row,
    release: row.release ?? undefined,
    on_reply: row.on_reply ?? undefined,
    usage: usageIn(row),
    created_at: apiTime(row.created_at),
  });
}

function importedTurn(conversationId: string, turn: MarkedTurn): TurnState {
  const id = turn.user_message_id ?? deriveId(conversationId, turn.started_at);
  const executions = turn.tool_calls.map((call, index): CallState => ({
    ...NO_DETAILS,
    id: deriveId(id, index),
    status: call.has_error ? 'failed' : 'succeeded',
    call_id: call.call_id ?? String(index),
    execution_id: id,
    agent_id: '',
    iteration: 0,
    tool_name: call.name,
    input_params: null,
    output_result: call.result ?? call.result_preview ?? null,
    error_message: call.error ?? null,
    failure_reason: call.has_error ? 'error' : null,
  }));
  return {
    id,
    state: turn.state === 'Completed' ? 'completed' : 'failed',
    ...marksOf(turn),
    imported: true,
    agent: null,
    user_input: turn.user_input,
    response: turn.response,
    message_id: null,
    reason: null,
    error: null,
    usage: NO_TOTALS.usage,
    cost_usd: null,
    received_at: turn.started_at,
    started_at: turn.started_at,
    ended_at: turn.completed_at,
    executions,
    steps: [],
    model_steps: [],
  };
}
