import { omit } from 'es-toolkit/object';
import { addTotals, deriveId, firstBytes, isFree, LIMITS, usageIn } from '@threadlog/events';
import type { Billed, Draft, EventData, FailureReason, Totals } from '@threadlog/events';
import type { TextKind } from '@threadlog/turn';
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

export const stepIdOf = (run: Run) => deriveId(run.executionId, 'step', run.steps.length + 1);

/** Of the run's next step. */
export function placeOfStep(run: Run) {
  const iteration = run.steps.length + 1;
  return { step_id: stepIdOf(run), execution_id: run.executionId, agent: run.agent, iteration };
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
  decision: Omit<EventData<'GateResolved'>, 'gate_id' | 'call_id' | 'action_name'>,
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

/** What a model has streamed in a step that has not ended. */
export type Written = Record<TextKind, string>;

/** What providers have reported for the tries at a step. */
export type Reported = Omit<Billed, 'execution_id' | 'agent'>;

export type CutCall = Written & Pick<Unfinished, 'estimated' | 'failed_requests'> & { reported?: Reported };

export type Unfinished = Pick<
  EventData<'ThreadStopped'>,
  'partial_text' | 'partial_reasoning' | 'cut_step' | 'billed' | 'estimated' | 'failed_requests'
>;

/** For the event that ends `run`, since a step that is not stored was paid for all the same. */
export function billedTo({ executionId, agent }: Run, reported?: Reported): Billed | undefined {
  if (!reported || isFree(reported)) return undefined;
  const { provider, model, usage, cost_usd } = reported;
  return { execution_id: executionId, agent, provider, model, usage: usageIn(usage), cost_usd };
}

export const totalsAtEnd = ({ totals }: Thread, { billed }: Unfinished): Totals =>
  billed ? addTotals(totals, billed) : totals;

/** What the event that ends a run says of a model call that was under way. */
export function cutStep({ text, reasoning, estimated, failed_requests }: CutCall): Unfinished {
  return {
    cut_step: true,
    partial_text: text || undefined,
    partial_reasoning: reasoning || undefined,
    estimated,
    failed_requests,
  };
}

export interface RunFailure extends Unfinished {
  reason: string;
  error: string;
  public_error?: string;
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
      ...omit(failure, ['reason', 'finish_reason']),
      duration_ms: elapsed(parent, now),
    });
  return {
    type: 'ThreadFailed',
    turnid: thread.turnId,
    data: { ...failure, ...totalsAtEnd(thread, failure) },
  };
}
