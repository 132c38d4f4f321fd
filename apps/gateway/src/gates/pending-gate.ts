import { apiTime } from '@threadlog/history';
import type { GateRow } from '@threadlog/history';

/** v1's shape, with the call, the agents that led to it and the expiry added. */
export function pendingGate(
  gate: Omit<GateRow, 'turn_id' | 'user_id' | 'resolution' | 'resolved_by' | 'created_at'>,
) {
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
