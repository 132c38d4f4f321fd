import { pick } from 'es-toolkit/object';
import { deriveId } from '@threadlog/events';
import type { Draft, EventData, FailureReason, Wait } from '@threadlog/events';
import { firstInexactNumber, parseArguments } from '@threadlog/turn';
import type { ParsedArguments } from '@threadlog/turn';
import { howToolChanged, NEEDS_OTHER_APPROVER } from './approved-call';
import { whyNoHandoff } from './assignment';
import { whyNoMoreJobs } from './background-jobs';
import { supersededOutcome } from './context/superseded';
import { actionFailed, callFields, elapsed } from './drafts';
import { mayDelegate, mayRun } from './grants';
import { ownerIn } from './identity';
import { isOwnedBy } from './plan';
import type { Situation } from './plan';
import { maxParallelOf } from './rules';
import type { Rules } from './rules';
import { approvalKey, holdsPlace, isAlwaysApproved, isApproval, isAtGate, isHeld, runOf } from './state';
import type { Action, Conversation, Thread } from './state';

export type ToolSource = Pick<EventData<'ActionStarted'>, 'tool_type' | 'server_name'>;

interface CallFailure {
  reason: FailureReason;
  error: string;
  public_error?: string;
  on_call?: string;
}

/** What the config says about one call, found out before anything is decided. */
export type Screening = { source?: ToolSource } & (
  | CallFailure
  | {
      /** What the tool gets, as JSON. */
      arguments: unknown;
      description: string;
      version?: string;
      needsApproval: boolean;
      approvers?: string[];
      idempotent: boolean;
      delegates: boolean;
      /** What its start says of the tool. */
      nature?: Pick<EventData<'ActionStarted'>, 'durable' | 'background' | 'handoff'>;
      /** What `onCall` has just decided. */
      hooked?: Pick<EventData<'ActionStarted'>, 'on_call' | 'hook_arguments'>;
      /** For a call whose result comes from outside. */
      outside?: Pick<EventData<'ActionStarted'>, 'wait' | 'callback_sha256'>;
    }
);

export type ToolOutcome = { duration_ms: number; on_result?: string } & (
  | Pick<EventData<'ActionExecuted'>, 'output' | 'output_ref' | 'files' | 'found_tools' | 'job_expires_at'>
  | CallFailure
);

/** `rounded` is what the arguments parse to, where their only fault is a number that is not exact. */
export type ArgumentsToRun =
  | ParsedArguments
  | { problem: string; rounded: unknown }
  | { value: unknown; isEdit: true }
  | { value: unknown; isHooks: true };

/** The arguments that a call's schema reads: the approver's, if they edited them, or else those of `onCall`. */
export function argumentsToRun(action: Action): ArgumentsToRun {
  const { laterArguments, hookArguments, call, gate } = action;
  if (laterArguments !== undefined) return { value: gate?.sentArguments ?? laterArguments, isEdit: true };
  if (hookArguments !== undefined) return { value: hookArguments, isHooks: true };
  if (call.cut_off)
    return {
      problem:
        'The call was not run: the reply was cut off before all its calls and their arguments were written.',
    };
  const parsed = parseArguments(call.arguments_text);
  if ('problem' in parsed) return parsed;
  const number = firstInexactNumber(call.arguments_text, call.reparsed);
  if (number === undefined) return parsed;
  const problem =
    `The call was not run: the number ${number} is too long, too large or too small to reach the tool exactly. ` +
    'Quote it as a JSON string, and take its digits from where you found it, since those shown here may be rounded.';
  return { problem, rounded: parsed.value };
}

/**
 * Fails a call, pauses it at a gate, or starts it. The caller is not running it,
 * so a call that was started before has slept, or was left by an engine that died, froze or shut down.
 */
export function admit(
  conversation: Conversation,
  screened: Action,
  screening: Screening,
  { engineId, now, rules }: Pick<Situation, 'engineId' | 'now' | 'rules'>,
): Draft | undefined {
  const { thread } = conversation;
  const action = thread?.actions.get(screened.call.call_id);
  if (!thread || !action || !isOwnedBy(conversation, engineId) || action.result) return undefined;
  if (isHeld(conversation)) return undefined;
  // The screening holds only for the arguments that it saw.
  if (isAtGate(action) || action.wait || action.gate?.resolution !== screened.gate?.resolution)
    return undefined;
  // While it was screened, a call that was approved meanwhile may have taken the last place.
  const isFull = runOf(thread, action).open.started.length >= maxParallelOf(action.agent, rules);
  if (isFull && !holdsPlace(action)) return undefined;

  const { source } = screening;
  const refusal = refusalOf(conversation, thread, action, screening, rules);
  if (refusal)
    return actionFailed(thread, action, { ...refusal, ...source, duration_ms: elapsed(action, now) });
  if ('reason' in screening) return undefined;

  const turnid = thread.turnId;
  const call = {
    ...callFields(action),
    arguments: screening.arguments,
    tool_version: screening.version,
    ...screening.hooked,
  };
  const isCleared = rules.autoApprove || action.gate || action.attempts > 0;
  if (screening.needsApproval && !isCleared) {
    const { approvers, description, version } = screening;
    const already_ran = supersededOutcome(conversation, action, screening.arguments);
    const hasAlways = isAlwaysApproved(conversation, approvalKey(action, version));
    // An "always" gets neither past approvers that the tool has gained, nor past the warning of a repeat.
    if (!hasAlways || approvers || already_ran) {
      const gate = {
        gate_id: deriveId(conversation.id, 'gate', call.call_id),
        description,
        agent_chain: [...runOf(thread, action).chain],
        approvers,
        already_ran,
        expires_at: new Date(now + rules.gateExpiryMs).toISOString(),
      };
      return { type: 'GatePaused', turnid, data: { ...gate, ...call } };
    }
  }
  const member_execution_id = screening.delegates
    ? deriveId(conversation.id, 'run', call.call_id)
    : undefined;
  const data = {
    ...call,
    attempt: action.attempts + 1,
    ...source,
    member_execution_id,
    ...screening.outside,
    ...screening.nature,
  };
  return { type: 'ActionStarted', turnid, data };
}

function refusalOf(
  conversation: Conversation,
  thread: Thread,
  action: Action,
  screening: Screening,
  rules: Rules,
): CallFailure | undefined {
  const { call, gate, attempts } = action;
  const change = howToolChanged(action, screening);
  if (attempts > 0 && (change || !mayStartAgain(action, screening))) return notStartedAgain(action, change);
  if (gate?.resolution === 'expired') {
    return { reason: 'expired', error: 'The call was not run: its request for approval expired.' };
  }
  if (gate?.outdated) return outdatedCall(gate.outdated, screening);
  if (gate && !isApproval(gate.resolution)) {
    return { reason: 'denied', error: 'The call was not run: approval was denied.' };
  }
  // The engine that took the approval may have had another config.
  if (change) return outdatedCall(change, screening);
  if (isSelfApproved(conversation, action, screening)) return outdatedCall(NEEDS_OTHER_APPROVER, screening);
  if (!mayRun(thread, action)) {
    return {
      reason: 'not_permitted',
      error: `The tool "${call.action_name}" is not permitted in this thread.`,
    };
  }
  if ('reason' in screening) return pick(screening, ['reason', 'error', 'public_error', 'on_call']);
  if (screening.delegates && !mayDelegate(runOf(thread, action), rules)) {
    return { reason: 'not_permitted', error: 'This agent is at maxDepth, so it may not delegate further.' };
  }
  const { background, handoff } = screening.nature ?? {};
  const excess =
    (background && whyNoMoreJobs(conversation, action)) || (handoff && whyNoHandoff(thread, action));
  return excess ? { reason: 'not_permitted', error: `The call was not run: ${excess}.` } : undefined;
}

/** Only a tool that was durable all along has every effect in the log. */
function mayStartAgain({ durable }: Action, screening: Screening): boolean {
  if ('reason' in screening) return false;
  return durable ? screening.nature?.durable === true : screening.idempotent;
}

function notStartedAgain(action: Action, change = 'the tool is no longer durable'): CallFailure {
  const error = action.durable
    ? `The call could not go on, since ${change}. It may have taken effect in part.`
    : 'The outcome is unknown: the engine stopped while this call ran, so it may or may not have taken effect. ' +
      'It was not run again.';
  return { reason: 'outcome_unknown', error };
}

function outdatedCall(change: string, screening: Screening): CallFailure {
  const error = `The call was not run: since approval was asked for, ${change}. If it is still needed, make the call anew.`;
  if (!('reason' in screening)) return { reason: 'not_permitted', error };
  return { ...pick(screening, ['reason', 'public_error']), error: `${error} ${screening.error}` };
}

/** A gate that opened before its tool had approvers was the owner's to answer. Their answer no longer counts. */
function isSelfApproved(conversation: Conversation, action: Action, screening: Screening): boolean {
  const { gate, attempts } = action;
  const needsSomeoneElse = 'approvers' in screening && screening.approvers && screening.needsApproval;
  const isOwnersAnswer = !gate?.approvers && gate?.resolvedBy === ownerIn(conversation).userId;
  return Boolean(needsSomeoneElse) && isOwnersAnswer && attempts === 0;
}

/** Whether this start of the tool is still the one that the thread waits for. */
export function awaitsAttempt(conversation: Conversation, started: Action, engineId: string): boolean {
  const action = conversation.thread?.actions.get(started.call.call_id);
  return (
    isOwnedBy(conversation, engineId) &&
    action?.attempts === started.attempts &&
    !action.result &&
    !action.wait
  );
}

/** The event for a call whose tool has done its part, unless the result has come already. */
export function beginWaiting(
  conversation: Conversation,
  started: Action,
  wait: { kind: Wait; ms: number; arguments: unknown },
  now: number,
): Draft | undefined {
  const { thread } = conversation;
  // It counts from whichever engine it comes, since the job is under way.
  if (!thread || !isStillOpen(conversation, started) || thread.actions.get(started.call.call_id)?.wait)
    return undefined;
  const expires_at = new Date(now + wait.ms).toISOString();
  const data = { ...callFields(started), arguments: wait.arguments, wait: wait.kind, expires_at };
  return { type: 'ActionWaiting', turnid: thread.turnId, data };
}

/** Whether a result for the call would still count, whichever engine has the thread now. */
export function isStillOpen({ thread }: Conversation, { call }: Action): boolean {
  const action = thread?.actions.get(call.call_id);
  return action !== undefined && !action.result && thread?.stopRequestedBy === undefined;
}

/** The event for a tool's outcome. A call has one result: the first real one. Any later one is only kept for audit. */
export function settleAction(
  conversation: Conversation,
  { turnId, started, outcome }: { turnId: string; started: Action; outcome: ToolOutcome },
  engineId: string,
): Draft | undefined {
  const { thread, erased, callIds } = conversation;
  const isOpen = thread !== undefined && isStillOpen(conversation, started);
  const isAwaited = awaitsAttempt(conversation, started, engineId);
  const lateness = isAwaited ? {} : { late_attempt: started.attempts };
  if ('reason' in outcome) {
    // The freeze that lost an engine its thread may also have broken the tool, so the next attempt gets its chance.
    const counts = isAwaited || (outcome.reason === 'error' && started.attempts > 1);
    const hasJob = thread?.actions.get(started.call.call_id)?.wait !== undefined;
    return isOpen && counts && !hasJob
      ? actionFailed(thread, started, { ...outcome, ...lateness })
      : undefined;
  }
  const data = { ...callFields(started), ...outcome };
  if (isOpen) return { type: 'ActionExecuted', turnid: turnId, data: { ...data, ...lateness } };
  if (erased || !callIds.has(started.call.call_id)) return undefined;
  return { type: 'ActionResultLate', turnid: turnId, data };
}
