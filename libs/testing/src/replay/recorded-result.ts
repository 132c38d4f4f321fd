import type { Draft } from '@threadlog/events';
import { argumentsOf } from '@threadlog/turn';
import { actionFailed, callFields, gateResolved, isAtGate, runOf } from '@threadlog/runtime';
import type { Action, Conversation } from '@threadlog/runtime';

/** Its decision follows at once, and must not lose a race with its expiry. */
const NEVER = '9999-01-01T00:00:00Z';

/**
 * The next event that gives a call what its recorded twin got: the gate, the decision, and then the result.
 * The model is then told of an approver's edit and reason as it was the first time.
 */
export function nextRecordedEvent({ thread }: Conversation, callId: string, twin: Action): Draft | undefined {
  const action = thread?.actions.get(callId);
  if (!thread || !action || action.result || thread.stopRequestedBy !== undefined) return undefined;
  const { turnId: turnid } = thread;
  const { gate, result = { reason: 'outcome_unknown', error: 'No result was recorded for this call.' } } =
    twin;
  if (gate && !action.gate) {
    const asked = {
      ...callFields(action),
      arguments: argumentsOf({ askedText: action.call.arguments_text }),
    };
    const about = { gate_id: gate.id, description: '', agent_chain: [...runOf(thread, action).chain] };
    return { type: 'GatePaused', turnid, data: { ...asked, ...about, expires_at: NEVER } };
  }
  if (gate && isAtGate(action)) {
    const { resolution = 'cancelled', resolvedBy: resolved_by = null, reason, isEdited } = gate;
    const edit = isEdited ? twin.laterArguments : undefined;
    return gateResolved(thread, action, { resolution, resolved_by, reason, arguments: edit });
  }
  if ('error' in result) return actionFailed(thread, action, result);
  const { output, ref: output_ref, files, cutBy: finish_reason, foundTools: found_tools } = result;
  const data = {
    ...callFields(action),
    output,
    output_ref,
    files,
    finish_reason,
    found_tools,
    duration_ms: 0,
  };
  return { type: 'ActionExecuted', turnid, data };
}
