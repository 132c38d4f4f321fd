import { firstBytes, LIMITS } from '@threadlog/events';
import type { Draft, EventData, FailureReason } from '@threadlog/events';
import type { Action, Gate, Run, Thread } from './state';

export function callFields({ call, executionId, agent, iteration }: Action) {
  return {
    call_id: call.call_id,
    action_name: call.action_name,
    execution_id: executionId,
    agent,
    iteration,
  };
}

export function elapsed({ startedAt }: Action, now: number): number {
  return Math.max(0, now - (startedAt ?? now));
}

export function actionFailed(
  thread: Thread,
  action: Action,
  failure: { reason: FailureReason; error: string } & Partial<EventData<'ActionFailed'>>,
): Draft {
  const error = firstBytes(failure.error, LIMITS.errorBytes);
  return {
    type: 'ActionFailed',
    turnid: thread.turnId,
    data: { ...callFields(action), duration_ms: 0, ...failure, error },
  };
}

export function gateResolved(
  thread: Thread,
  { call, gate }: Action & { gate: Gate },
  decision: Pick<EventData<'GateResolved'>, 'resolution' | 'resolved_by' | 'arguments' | 'reason'>,
): Draft {
  return {
    type: 'GateResolved',
    turnid: thread.turnId,
    data: { gate_id: gate.id, call_id: call.call_id, action_name: call.action_name, ...decision },
  };
}

export function stopRequested({ turnId }: Thread, requested_by: string): Draft {
  return { type: 'ThreadStopRequested', turnid: turnId, data: { requested_by } };
}

export interface RunFailure {
  reason: string;
  error: string;
  public_error?: string;
  partial_text?: string;
  finish_reason?: string;
}

/** A member's failure is its parent's failed call; the first run's failure is the thread's. */
export function runFailed(
  thread: Thread,
  run: Run,
  failure: RunFailure,
  now: number,
  callReason: FailureReason = 'error',
): Draft {
  const parent = run.parentCallId && thread.actions.get(run.parentCallId);
  if (parent)
    return actionFailed(thread, parent, {
      reason: callReason,
      error: failure.error,
      public_error: failure.public_error,
      partial_text: failure.partial_text,
      duration_ms: elapsed(parent, now),
    });
  return { type: 'ThreadFailed', turnid: thread.turnId, data: { ...failure, ...thread.totals } };
}
