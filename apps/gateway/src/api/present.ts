import { pick } from 'es-toolkit/object';
import { asShape, rowTime } from '@threadlog/api';
import type { Shape } from '@threadlog/api';
import type { PendingGate, Thread } from '@threadlog/api/client';
import type { EventData, ThreadlogEvent } from '@threadlog/events';
import { apiTime, describeFiles, isImportedCall, storableJson } from '@threadlog/history';
import type {
  ConversationSummary,
  ExecutionRow,
  GateRow,
  HeadRow,
  MemberRunRow,
  WithHead,
} from '@threadlog/history';
import { describeGate, firstInexactNumber, parseOutput } from '@threadlog/turn';
import type { FollowedToolStep, StepWaitChange } from '@threadlog/turn';

/** For a time as an event spells it. */
export const eventTime = (time: string) => apiTime(rowTime(time));

export function toolStep(step: FollowedToolStep): Shape<'ToolStep'> {
  return {
    ...pick(step, ['name', 'status', 'attempts', 'error']),
    started_at: eventTime(step.startedAt),
    ended_at: step.endedAt ? eventTime(step.endedAt) : null,
    sleeps_until: step.sleepsUntil && eventTime(step.sleepsUntil),
  };
}

function parsedExactly(output: string): unknown {
  const parsed = parseOutput(output);
  return parsed === undefined || firstInexactNumber(output, true) === undefined ? parsed : undefined;
}

/** A row with what is worked out from it, for a list or for its turn. */
export function withCallFields(row: ExecutionRow, isOutputCut = row.output_ref !== null) {
  return {
    ...row,
    output_parsed: isOutputCut ? undefined : parsedExactly(row.output_result ?? ''),
    output_truncated: isOutputCut,
    files: describeFiles(row.conversation_id, row.files),
    steps: row.steps?.map(toolStep),
    started_at: row.started_at && apiTime(row.started_at),
    created_at: apiTime(row.created_at),
    untimed: isImportedCall(row) || undefined,
    copied: row.is_copy || undefined,
    answered_by: row.answered_by ?? undefined,
    on_call: row.on_call ?? undefined,
    on_result: row.on_result ?? undefined,
  };
}

export function toolExecution(row: WithHead<ExecutionRow>) {
  const { tenant, title } = row.head;
  const named = { tenant: tenant ?? undefined, conversation_title: title ?? undefined };
  return asShape('ToolExecution', { ...withCallFields(row), ...named, release: row.release ?? undefined });
}

export const agentStep = (row: MemberRunRow) =>
  asShape('AgentStep', { ...row, created_at: apiTime(row.created_at) });

export type OpenGate = Omit<
  GateRow,
  'turn_id' | 'user_id' | 'resolution' | 'resolved_by' | 'reason' | 'created_at'
>;

export function gateOfEvent({ subject, data }: ThreadlogEvent<'GatePaused'>): OpenGate {
  return {
    ...data,
    id: data.gate_id,
    conversation_id: subject,
    tool_name: data.action_name,
    parameters: storableJson(data.arguments),
    approvers: data.approvers ?? null,
    already_ran: data.already_ran ?? null,
    expires_at: rowTime(data.expires_at),
  };
}

/** v1's shape, with the call, the agents that led to it and the expiry added. */
export function pendingGate(gate: OpenGate): PendingGate {
  return asShape('PendingGate', {
    ...gate,
    request_id: gate.id,
    thread_id: gate.conversation_id,
    gate_name: 'approval',
    description: describeGate(gate),
    already_ran: gate.already_ran ?? undefined,
    resume_kind: { Approval: { allow_always: gate.approvers === null } },
    approvers: gate.approvers ?? undefined,
    expires_at: apiTime(gate.expires_at),
  });
}

export function modelWait(wait: EventData<'StepWaiting'>) {
  return {
    ...pick(wait, ['execution_id', 'agent', 'provider', 'model', 'error']),
    retry_at: eventTime(wait.retry_at),
    gives_up_at: eventTime(wait.gives_up_at),
  };
}

/** For protocols that have one kind of frame for a wait's beginning and its end. */
export const modelWaitState = ({ type, wait }: StepWaitChange) => ({
  ...modelWait(wait),
  waiting: type === 'step_waiting',
});

export function waitingCall({ action_name, call_id, wait, expires_at, ...call }: EventData<'ActionWaiting'>) {
  return {
    name: action_name,
    call_id,
    wait,
    arguments: call.arguments,
    expires_at: eventTime(expires_at),
  };
}

/** `unanswered` is what `unansweredSince` gives. */
export function toConversation(
  summary: ConversationSummary & Pick<HeadRow, 'tenant'>,
  unanswered: ReadonlyMap<string, string | null>,
): Shape<'Conversation'> {
  const since = unanswered.get(summary.id);
  return {
    ...toThread(summary),
    user_id: summary.user_id,
    tenant: summary.tenant ?? undefined,
    assigned_to: summary.assigned_to ?? undefined,
    unanswered_since: since ? apiTime(since) : undefined,
  };
}

export function toThread(summary: ConversationSummary): Thread {
  const text = (value: unknown) => (typeof value === 'string' ? value : undefined);
  return asShape('Thread', {
    ...summary,
    created_at: apiTime(summary.started_at),
    updated_at: apiTime(summary.last_activity),
    title: summary.title ?? text(summary.metadata.routine_name),
    thread_type: text(summary.metadata.thread_type),
  });
}
