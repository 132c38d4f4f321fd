import { asShape } from '@threadlog/api';
import type { PendingGate, Thread } from '@threadlog/client';
import { apiTime } from '@threadlog/history';
import type { ConversationSummary, ExecutionRow, GateRow, MemberRunRow } from '@threadlog/history';
import { parseOutput } from '@threadlog/turn';

/** A row with what is worked out from it, for a list or for its turn. */
export function withCallFields(row: ExecutionRow, isOutputCut = row.output_ref !== null) {
  return {
    ...row,
    output_parsed: isOutputCut ? undefined : parseOutput(row.output_result ?? ''),
    output_truncated: isOutputCut,
    started_at: row.started_at && apiTime(row.started_at),
    created_at: apiTime(row.created_at),
  };
}

export const toolExecution = (row: ExecutionRow) => asShape('ToolExecution', withCallFields(row));

export const agentStep = (row: MemberRunRow) =>
  asShape('AgentStep', { ...row, created_at: apiTime(row.created_at) });

/** v1's shape, with the call, the agents that led to it and the expiry added. */
export function pendingGate(
  gate: Omit<GateRow, 'turn_id' | 'user_id' | 'resolution' | 'resolved_by' | 'created_at'>,
): PendingGate {
  return asShape('PendingGate', {
    ...gate,
    request_id: gate.id,
    thread_id: gate.conversation_id,
    gate_name: 'approval',
    resume_kind: { Approval: { allow_always: true } },
    expires_at: apiTime(gate.expires_at),
  });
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
