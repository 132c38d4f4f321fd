import type { AgentStep, PendingGate, Thread, ToolExecution } from '@threadlog/client';
import { apiTime } from '@threadlog/history';
import type { ConversationSummary, ExecutionRow, GateRow, MemberRunRow } from '@threadlog/history';
import { parseOutput } from '@threadlog/turn';

/** What a tool execution shows both in a list and in its turn. */
export function callFields(row: ExecutionRow, isOutputCut = row.output_ref !== null) {
  return {
    id: row.id,
    call_id: row.call_id,
    execution_id: row.execution_id,
    agent_id: row.agent_id,
    tool_type: row.tool_type,
    tool_name: row.tool_name,
    server_name: row.server_name,
    input_params: row.input_params,
    output_result: row.output_result,
    output_parsed: isOutputCut ? undefined : parseOutput(row.output_result ?? ''),
    output_truncated: isOutputCut,
    error_message: row.error_message,
    failure_reason: row.failure_reason,
    duration_ms: row.duration_ms,
    iteration: row.iteration,
    started_at: row.started_at && apiTime(row.started_at),
  };
}

export function toolExecution(row: ExecutionRow): ToolExecution {
  const { conversation_id, turn_id, message_id, success } = row;
  return {
    ...callFields(row),
    conversation_id,
    turn_id,
    message_id,
    success,
    created_at: apiTime(row.created_at),
  };
}

export function agentStep(row: MemberRunRow): AgentStep {
  const { id, message_id, execution_id, agent_name, step_order, tool_call, prediction } = row;
  return {
    id,
    message_id,
    execution_id,
    agent_name,
    step_order,
    tool_call,
    prediction,
    created_at: apiTime(row.created_at),
  };
}

/** v1's shape, with the call, the agents that led to it and the expiry added. */
export function pendingGate(
  gate: Omit<GateRow, 'turn_id' | 'user_id' | 'resolution' | 'resolved_by' | 'created_at'>,
): PendingGate {
  return {
    request_id: gate.id,
    thread_id: gate.conversation_id,
    gate_name: 'approval',
    tool_name: gate.tool_name,
    description: gate.description,
    parameters: gate.parameters,
    resume_kind: { Approval: { allow_always: true } },
    call_id: gate.call_id,
    agent_chain: gate.agent_chain,
    expires_at: apiTime(gate.expires_at),
  };
}

export function toThread(summary: ConversationSummary): Thread {
  const { id, state, turn_count, title, metadata, channel } = summary;
  const text = (value: unknown) => (typeof value === 'string' ? value : undefined);
  return {
    id,
    state,
    turn_count,
    created_at: apiTime(summary.started_at),
    updated_at: apiTime(summary.last_activity),
    title: title ?? text(metadata.routine_name),
    thread_type: text(metadata.thread_type),
    channel,
  };
}
