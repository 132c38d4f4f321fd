import { deriveId } from '@threadlog/events';
import type { Draft } from '@threadlog/events';
import { exhaustedBudget } from './budget';
import { actionFailed, callFields, elapsed, gateResolved, runFailed } from './drafts';
import type { RunFailure } from './drafts';
import { MAX_TAKEOVERS } from './rules';
import type { Rules } from './rules';
import { actionsAtGates, finalStep, hasOpenCalls, isAtGate, needsStep, nextMessage, openRuns } from './state';
import type { Action, Conversation, Run, Thread } from './state';

/** What an engine knows beside the log. */
export interface Situation {
  engineId: string;
  now: number;
  rules: Rules;
  /** Whether it has room for this conversation. */
  mayClaim: boolean;
  /** An engine that has stopped answering. */
  silentEngine?: string;
  /** What the thread's own agent has streamed in an unfinished step. */
  partialText?: string;
  /** Whether it has the work with this key under way. */
  isUnderWay?: (key: string) => boolean;
}

/** Something to do in the world. Its key is the same for as long as it is to be done. */
export type Work = { kind: 'step'; key: string; run: Run } | { kind: 'action'; key: string; action: Action };

/** The next event that follows from the log alone, with no model or tool. */
export function nextEvent(conversation: Conversation, situation: Situation): Draft | undefined {
  const { thread } = conversation;
  const { engineId, mayClaim, silentEngine, now, rules } = situation;
  if (!thread) return mayClaim ? threadStart(conversation, situation) : undefined;

  const isAbandoned = thread.owner !== undefined && thread.owner === silentEngine;
  const isFree = thread.owner === undefined || isAbandoned;
  if (!isFree && thread.owner !== engineId) return undefined;
  if (thread.stopRequestedBy !== undefined) return stopping(thread, thread.stopRequestedBy, situation);
  if (thread.external) return undefined;
  if (thread.takeovers > MAX_TAKEOVERS) return givingUp(thread, now);

  const expired = actionsAtGates(thread).find(({ gate }) => gate.expiresAt <= now);
  if (expired) return gateResolved(thread, expired, { resolution: 'expired', resolved_by: null });
  if (!isFree) return runEnding(thread, rules, now, situation.isUnderWay);
  if (!mayClaim || isPaused(thread, rules)) return undefined;
  const data = { engine_id: engineId, taken_over_from: isAbandoned ? silentEngine : undefined };
  return { type: 'ThreadResumed', turnid: thread.turnId, data };
}

export function isOwnedBy({ thread }: Conversation, engineId: string): boolean {
  return (
    thread?.owner === engineId && thread.stopRequestedBy === undefined && thread.takeovers <= MAX_TAKEOVERS
  );
}

/** Every step and call that the thread's owner should have under way now, but for those that it has. */
export function dueWork(
  thread: Thread,
  rules: Rules,
  isUnderWay: (key: string) => boolean = () => false,
): Work[] {
  return openRuns(thread).flatMap((run): Work[] => {
    if (needsStep(run)) {
      const key = stepKey(run);
      return isUnderWay(key) || obstacle(thread, run, rules) ? [] : [{ kind: 'step', key, run }];
    }
    const { started, waiting } = run.open;
    const room = Math.max(0, (rules.agents.get(run.agent)?.maxParallel ?? 1) - started.length);
    return [...started, ...waiting.slice(0, room)]
      .filter(({ call, memberExecutionId }) => !memberExecutionId && !isUnderWay(call.call_id))
      .map((action) => ({ kind: 'action', key: action.call.call_id, action }));
  });
}

/** It has spaces, so it cannot be the id of a call, which is that call's key. */
export function stepKey(run: Run): string {
  return `step ${run.executionId} ${run.steps.length + 1}`;
}

export type Need =
  | { kind: 'nothing' }
  | { kind: 'engine' }
  /** Nothing can happen before this time unless an event comes. */
  | { kind: 'time'; until: number }
  /** A message waits behind an external thread, whose end wakes no engine. */
  | { kind: 'watching' };

export function needOf(conversation: Conversation, rules: Rules, now: number): Need {
  const { thread } = conversation;
  if (!thread) return { kind: nextMessage(conversation) ? 'engine' : 'nothing' };
  if (thread.stopRequestedBy !== undefined) return { kind: 'engine' };
  if (thread.external) return { kind: nextMessage(conversation) ? 'watching' : 'nothing' };
  if (!isPaused(thread, rules)) return { kind: 'engine' };
  const expiries = actionsAtGates(thread).map(({ gate }) => gate.expiresAt);
  const until = Math.min(...expiries);
  return until > now ? { kind: 'time', until } : { kind: 'engine' };
}

/** The event with which a stopping engine lets another go on at once. */
export function release(conversation: Conversation, engineId: string, rules: Rules): Draft | undefined {
  const { thread } = conversation;
  if (thread?.owner !== engineId || isPaused(thread, rules)) return undefined;
  return { type: 'ThreadReleased', turnid: thread.turnId, data: { engine_id: engineId } };
}

function isPaused(thread: Thread, rules: Rules): boolean {
  return (
    actionsAtGates(thread).length > 0 && dueWork(thread, rules).length === 0 && !runEnding(thread, rules, 0)
  );
}

function threadStart(conversation: Conversation, { engineId, rules }: Situation): Draft | undefined {
  const message = nextMessage(conversation);
  if (!message) return undefined;
  const data = {
    agent: message.agent ?? rules.defaultAgent,
    execution_id: deriveId(conversation.id, message.turnId, 'run'),
    engine_id: engineId,
  };
  return { type: 'ThreadStarted', turnid: message.turnId, data };
}

function runEnding(
  thread: Thread,
  rules: Rules,
  now: number,
  isUnderWay?: Situation['isUnderWay'],
): Draft | undefined {
  const turnid = thread.turnId;
  for (const run of openRuns(thread)) {
    // A model call that began within the budget is paid for, so it is recorded even if a sibling spends the rest.
    const failure = needsStep(run) && !isUnderWay?.(stepKey(run)) && obstacle(thread, run, rules);
    if (failure) return runFailed(thread, run, failure, now);
    const step = finalStep(run);
    if (!step) continue;
    if (step.output_error !== undefined)
      return runFailed(thread, run, { reason: 'invalid_output', error: step.output_error }, now);
    const answer = step.output_json ?? step.text;
    const parent = run.parentCallId && thread.actions.get(run.parentCallId);
    if (!parent)
      return { type: 'ThreadCompleted', turnid, data: { response: answer || null, ...thread.totals } };
    const structured = step.output_json === undefined ? undefined : true;
    const data = { ...callFields(parent), output: answer, structured, duration_ms: elapsed(parent, now) };
    return { type: 'ActionExecuted', turnid, data };
  }
  return undefined;
}

/** Why a run may not call its model again. */
function obstacle(thread: Thread, run: Run, rules: Rules): RunFailure | undefined {
  const agent = rules.agents.get(run.agent);
  if (!agent) return { reason: 'unknown_agent', error: `The config has no agent "${run.agent}".` };
  if (run.steps.length < agent.maxSteps) return exhaustedBudget(thread, run, rules);
  return {
    reason: 'max_steps',
    error: `The agent "${run.agent}" reached maxSteps (${agent.maxSteps}) without an answer.`,
  };
}

function stopping(thread: Thread, requestedBy: string, { now, partialText }: Situation): Draft {
  const partial_text = partialText || finalStep(thread.runs[0])?.text || undefined;
  return (
    closingCall(thread, requestedBy, 'stopped', now) ?? {
      type: 'ThreadStopped',
      turnid: thread.turnId,
      data: { reason: 'stopped', partial_text, ...thread.totals },
    }
  );
}

function givingUp(thread: Thread, now: number): Draft {
  const error = `${thread.takeovers} engines died or froze while running this thread, so it is not tried again.`;
  return (
    closingCall(thread, null, 'outcome_unknown', now) ??
    runFailed(thread, thread.runs[0], { reason: 'too_many_takeovers', error }, now)
  );
}

/** Closes one gate or call of a thread that is ending. A member's calls close before the call that opened its run. */
function closingCall(
  thread: Thread,
  resolved_by: string | null,
  reasonIfStarted: 'stopped' | 'outcome_unknown',
  now: number,
): Draft | undefined {
  const { waiting = [], atGate = [], started = [] } = thread.runs.findLast(hasOpenCalls)?.open ?? {};
  const [action] = [waiting, atGate, started]
    .flatMap((list) => list.slice(0, 1))
    .sort((a, b) => a.order - b.order);
  if (!action) return undefined;
  if (isAtGate(action)) return gateResolved(thread, action, { resolution: 'cancelled', resolved_by });
  if (action.attempts === 0) {
    return actionFailed(thread, action, {
      reason: 'stopped',
      error: 'The thread was stopped before this call ran.',
    });
  }
  return actionFailed(thread, action, {
    reason: reasonIfStarted,
    error: 'The thread was stopped while this call ran. It may or may not have taken effect.',
    duration_ms: elapsed(action, now),
  });
}
