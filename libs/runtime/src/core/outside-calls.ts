// Calls whose result a front end or a job supplies.
import { pick } from 'es-toolkit/object';
import { firstBytes, LIMITS, NO_CALLBACK, resultDigest } from '@threadlog/events';
import type { BodyRef, CallBack, Draft, Refusal, SupplyResult, ThreadlogEvent } from '@threadlog/events';
import { evolveJobs, isJobAwaited, jobReport, originOf } from './background-jobs';
import { actionFailed, elapsed } from './drafts';
import { newPageOf } from './page-offer';
import { awaitedActions } from './state';
import type { Action, Conversation, OutsideCall, Thread } from './state';
import { sleepEnded } from './tool-steps';

/** A supplied result as the log takes it: redacted, and with a large output stored. */
export type StorableResult = ({ output: string; output_ref?: BodyRef } | { error: string }) & {
  on_result?: string;
};

export type ResultCommand = (Omit<SupplyResult, 'result'> | Omit<CallBack, 'result'>) & {
  result?: StorableResult;
};

export const CALL_HAS_ENDED: Refusal = {
  refused: 'call_not_waiting',
  message: 'The call no longer waits: it timed out, was stopped or failed.',
};

/** A call takes a result from its start on, since a job may answer before the tool that started it has returned. */
export function evolveOutsideCalls(before: Conversation, event: ThreadlogEvent): Conversation {
  const conversation = evolveJobs(before, event);
  const { outsideCalls, callbacks } = conversation;
  const changed = (callId: string, change: Partial<OutsideCall>) => {
    const call = outsideCalls.get(callId);
    return call
      ? { ...conversation, outsideCalls: outsideCalls.set(callId, { ...call, ...change }) }
      : conversation;
  };
  switch (event.type) {
    case 'ActionStarted': {
      const { wait: kind, call_id, callback_sha256: tokenHash } = event.data;
      if (!kind) return conversation;
      const fields = pick(event.data, ['call_id', 'action_name', 'execution_id', 'agent', 'iteration']);
      const origin = event.data.background ? originOf(conversation, event) : undefined;
      const first = { kind, fields, turnId: event.turnid ?? '', startedAt: Date.parse(event.time), origin };
      // A background job may have reported before its tool is started again.
      const call = outsideCalls.get(call_id, first);
      return {
        ...conversation,
        outsideCalls: outsideCalls.set(call_id, call),
        callbacks: tokenHash ? callbacks.set(tokenHash, call_id) : callbacks,
      };
    }
    case 'ActionExecuted':
    case 'ActionFailed':
      if (event.data.supplied_by === undefined) return conversation;
      return changed(event.data.call_id, {
        resultDigest: resultDigest(event.data),
        isRewritten: event.data.on_result === 'changed',
      });
    case 'MessageReceived': {
      const { call_id, result_digest: resultDigest, on_result } = event.data.job ?? {};
      if (call_id === undefined) return conversation;
      return changed(call_id, { resultDigest, isRewritten: on_result === 'changed', origin: undefined });
    }
    case 'ActionResultLate':
      return changed(event.data.call_id, { hasLateResult: true });
    default:
      return conversation;
  }
}

/** The call that a command answers, or why it answers none. */
export function answeredCall(conversation: Conversation, command: ResultCommand): OutsideCall | Refusal {
  const { outsideCalls, callbacks, callIds } = conversation;
  if (command.type === 'CallBack')
    return outsideCalls.get(callbacks.get(command.tokenHash) ?? '') ?? NO_CALLBACK;
  const call = outsideCalls.get(command.callId);
  if (call?.kind === 'client') return call;
  return callIds.has(command.callId)
    ? { refused: 'call_not_waiting', message: 'The call does not wait for a result from the client.' }
    : { refused: 'call_not_found', message: 'callId names no call of this conversation.' };
}

/** An `ActionResultLate` keeps a job's output for audit. The job is still told that it came too late. */
export function decideResult(
  conversation: Conversation,
  command: ResultCommand,
  now: number,
): Draft | Refusal | undefined {
  const call = answeredCall(conversation, command);
  if ('refused' in call) return call;
  const { result } = command;
  if (!result) return undefined;
  if (call.resultDigest !== undefined) {
    const isRepeat = call.isRewritten || call.resultDigest === resultDigest(result);
    return isRepeat
      ? undefined
      : { refused: 'call_not_waiting', message: 'The call already has another result.' };
  }

  if (isJobAwaited(conversation, call, now)) return jobReport(conversation, call, result);

  const { thread } = conversation;
  const action = thread?.actions.get(call.fields.call_id);
  const ended = { ...call.fields, duration_ms: Math.max(0, now - call.startedAt) };
  const isOverdue =
    action?.wait !== undefined && action.wait.kind !== 'sleep' && now >= action.wait.expiresAt;
  if (
    !thread ||
    !action ||
    action.result ||
    isOverdue ||
    call.origin ||
    thread.stopRequestedBy !== undefined
  ) {
    const isKept = call.kind === 'callback' && 'output' in result && !call.hasLateResult;
    return isKept
      ? { type: 'ActionResultLate', turnid: call.turnId, data: { ...ended, ...result } }
      : CALL_HAS_ENDED;
  }
  const supplied =
    command.type === 'CallBack' ? { supplied_by: 'callback' } : suppliedByPage(thread, action, command);
  if ('output' in result)
    return { type: 'ActionExecuted', turnid: thread.turnId, data: { ...ended, ...result, ...supplied } };
  // A page's error is its user's own. A job's is as internal as a tool's.
  const public_error = call.kind === 'client' ? firstBytes(result.error, LIMITS.publicErrorBytes) : undefined;
  return actionFailed(thread, action, { ...ended, ...result, reason: 'error', public_error, ...supplied });
}

function suppliedByPage(thread: Thread, action: Action, command: Omit<SupplyResult, 'result'>) {
  const [{ executionId, open }] = thread.runs;
  const isLastOpen = action.executionId === executionId && Object.values(open).flat().length === 1;
  return {
    supplied_by: command.caller.userId,
    is_answer: true,
    new_page: newPageOf(thread, command.offer),
    ends_turn: (command.hasMovedOn && isLastOpen) || undefined,
  };
}

const OVERDUE = {
  client: 'The user gave no answer within waitMs.',
  callback: 'The job did not call back within waitMs. It may or may not have taken effect.',
};

export function overdueWait(thread: Thread, now: number): Draft | undefined {
  const action = awaitedActions(thread).find(({ wait }) => wait.expiresAt <= now);
  if (!action) return undefined;
  if (action.wait.kind === 'sleep') return sleepEnded(thread.turnId, action, action.wait.step, now);
  const error = OVERDUE[action.wait.kind];
  return actionFailed(thread, action, { reason: 'timeout', error, duration_ms: elapsed(action, now) });
}
