import type { AgentStep, ToolExecution } from '@threadlog/client';
import { apiTime } from '@threadlog/history';
import type { ExecutionRow, MemberRunRow } from '@threadlog/history';

/** What a tool execution shows both in a list and in its turn. */
export function callFields(row: ExecutionRow) {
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
    output_truncated: row.output_ref !== null,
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
