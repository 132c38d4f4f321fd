import { flatten } from 'es-toolkit/array';
import { deriveId, HUMAN } from '@threadlog/events';
import type { Draft } from '@threadlog/events';
import { CUT_NOTES, cutOf } from '@threadlog/turn';
import { agentOfQueued, handingOver, isForPerson } from './assignment';
import { firstJobExpiry, overdueJob } from './background-jobs';
import { exhaustedBudget } from './budget';
import { givingUp, stopping, timingOut } from './cut-short';
import { callFields, elapsed, gateResolved, placeOfStep, runFailed, stopRequested } from './drafts';
import type { CutCall, RunFailure } from './drafts';
import { ownerIn } from './identity';
import { overdueWait } from './outside-calls';
import { isLeftBehind, isThreadPaused, pausedUntil } from './pause';
import { stuckInLoop } from './repeats';
import { MAX_TAKEOVERS, maxParallelOf } from './rules';
import type { Rules } from './rules';
import {
  actionsAtGates,
  finalStep,
  hasOpenCalls,
  isHeld,
  needsStep,
  nextMessage,
  openRuns,
  stepsOfAgent,
  waitsForModel,
  wasDeleted,
} from './state';
import type { Action, Conversation, Run, Step, Thread } from './state';
import { joining, withSteerJoined } from './steering';
import { overdueRun } from './time-limit';

/** What an engine knows beside the log. */
export interface Situation {
  engineId: string;
  now: number;
  rules: Rules;
  /** Whether it has room for this conversation. */
  mayClaim: boolean;
  /** An engine that has stopped answering. */
  silentEngine?: string;
  /** What a run has streamed in an unfinished step. Undefined if this engine has not called the model for it. */
  writtenBy?: (run: Run) => CutCall | undefined;
  /** Whether it has the work with this key under way. */
  isUnderWay?: (key: string) => boolean;
  /** Whether the time has come for this run's waiting step to be tried again. */
  hasTurn?: (run: Run) => boolean;
}

/** Something to do in the world. Its key is the same for as long as it is to be done. */
export type Work = { kind: 'step'; key: string; run: Run } | { kind: 'action'; key: string; action: Action };

/** The next event that follows from the log alone, with no model or tool. */
export function nextEvent(conversation: Conversation, situation: Situation): Draft | undefined {
  const { thread } = conversation;
  const { engineId, mayClaim, silentEngine, now, rules } = situation;
  const followUp = followUpOf(conversation, rules, now);
  if (followUp) return followUp;
  if (!thread) return mayClaim && !isHeld(conversation) ? threadStart(conversation, situation) : undefined;

  const isAbandoned = thread.owner !== undefined && thread.owner === silentEngine;
  const isFree = thread.owner === undefined || isAbandoned;
  if (!isFree && thread.owner !== engineId) return undefined;
  if (thread.stopRequestedBy !== undefined) return stopping(thread, thread.stopRequestedBy, situation);
  if (thread.external || isHeld(conversation)) return undefined;
  if (thread.takeovers > MAX_TAKEOVERS) return givingUp(thread, situation);

  const expired = actionsAtGates(thread).find(({ gate }) => gate.expiresAt <= now);
  if (expired) return gateResolved(thread, expired, { resolution: 'expired', resolved_by: null });
  const overdue = overdueWait(thread, now);
  if (overdue) return overdue;
  if (!isFree) return ownersEvent(conversation, thread, situation);
  if (!mayClaim || isThreadPaused(thread, rules) || onlyWaitsForModels(thread, situation)) return undefined;
  const data = { engine_id: engineId, taken_over_from: isAbandoned ? silentEngine : undefined };
  return { type: 'ThreadResumed', turnid: thread.turnId, data };
}

function ownersEvent(conversation: Conversation, thread: Thread, situation: Situation): Draft | undefined {
  return (
    handingOver(thread) ??
    endingWithoutModel(thread) ??
    timingOut(thread, situation) ??
    steering(conversation, thread, situation) ??
    runEnding(thread, situation) ??
    stepResuming(thread, situation)
  );
}

/** A steer joins between two steps, and only if another can follow. Otherwise it stays queued, for a turn of its own. */
function steering(conversation: Conversation, thread: Thread, { rules, isUnderWay }: Situation) {
  const [own] = thread.runs;
  if (conversation.queue.isEmpty() || hasOpenCalls(own) || isUnderWay?.(stepKey(own))) return undefined;
  const draft = joining(conversation, thread);
  const answer = finalStep(own);
  if (!draft || (answer && whyUnusable(answer))) return undefined;
  return obstacle(thread, withSteerJoined(own, draft.data), rules) ? undefined : draft;
}

function endingWithoutModel(thread: Thread): Draft | undefined {
  const { turnId: turnid, message, isWithPerson, hasPageMovedOn, totals } = thread;
  const response = message?.blocked_reply ?? message?.reply;
  if (response === undefined && !isWithPerson && !hasPageMovedOn) return undefined;
  const replied_by = message?.reply === undefined ? undefined : message.sent_by;
  return { type: 'ThreadCompleted', turnid, data: { response: response ?? null, replied_by, ...totals } };
}

/** Whether a step waits for a provider, and the thread has no other use for an engine meanwhile. */
export function onlyWaitsForModels(thread: Thread, situation: Situation): boolean {
  const { rules, now, hasTurn } = situation;
  const waiting = openRuns(thread).filter(waitsForModel);
  if (waiting.length === 0 || waiting.some((run) => hasTurn?.(run))) return false;
  const isEnding = thread.stopRequestedBy !== undefined || overdueRun(thread, rules, now);
  return !isEnding && !runEnding(thread, situation) && dueWork(thread, rules).length === 0;
}

function stepResuming(thread: Thread, { mayClaim, hasTurn }: Situation): Draft | undefined {
  const run = mayClaim && openRuns(thread).find((open) => waitsForModel(open) && hasTurn?.(open));
  return run ? { type: 'StepResumed', turnid: thread.turnId, data: placeOfStep(run) } : undefined;
}

/** What a new message, a deletion or a job's silence entails. Any engine may append it, whoever owns the thread. */
function followUpOf(conversation: Conversation, rules: Rules, now: number): Draft | undefined {
  const { thread, leaving } = conversation;
  const { userId } = ownerIn(conversation);
  const next = nextMessage(conversation);
  const turnid = leaving.first() ?? (next && wasDeleted(conversation, next) ? next.turnId : undefined);
  if (turnid) return { type: 'MessageWithdrawn', turnid, data: { withdrawn_by: userId } };
  const isToStop = thread && (thread.isStopUnannounced || isLeftBehind(conversation, thread, rules));
  return isToStop ? stopRequested(thread, thread.stopRequestedBy ?? userId) : overdueJob(conversation, now);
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
  const ofRuns = openRuns(thread).map((run): Work[] => {
    if (needsStep(run)) {
      const key = stepKey(run);
      return isUnderWay(key) || waitsForModel(run) || obstacle(thread, run, rules)
        ? []
        : [{ kind: 'step', key, run }];
    }
    const { started, waiting } = run.open;
    const room = Math.max(0, maxParallelOf(run.agent, rules) - started.length);
    return [...started, ...waiting.slice(0, room)]
      .filter(({ call, memberExecutionId }) => !memberExecutionId && !isUnderWay(call.call_id))
      .map((action) => ({ kind: 'action', key: action.call.call_id, action }));
  });
  return flatten(ofRuns);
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
  if (followUpOf(conversation, rules, now)) return { kind: 'engine' };
  if (thread?.stopRequestedBy !== undefined) return { kind: 'engine' };
  // The release has a wake-up of its own.
  if (isHeld(conversation)) return { kind: 'nothing' };
  const runsHere = thread && !thread.external;
  if (!runsHere && nextMessage(conversation)) return { kind: thread ? 'watching' : 'engine' };
  if (runsHere && !isThreadPaused(thread, rules)) return { kind: 'engine' };
  const until = Math.min(runsHere ? pausedUntil(thread) : Infinity, firstJobExpiry(conversation));
  if (until === Infinity) return { kind: 'nothing' };
  return until > now ? { kind: 'time', until } : { kind: 'engine' };
}

/** The event with which a stopping engine lets another go on at once. */
export function release(conversation: Conversation, engineId: string, rules: Rules): Draft | undefined {
  const { thread } = conversation;
  if (thread?.owner !== engineId || isThreadPaused(thread, rules)) return undefined;
  return { type: 'ThreadReleased', turnid: thread.turnId, data: { engine_id: engineId } };
}

function threadStart(conversation: Conversation, { engineId, rules }: Situation): Draft | undefined {
  const message = nextMessage(conversation);
  if (!message) return undefined;
  const by_person = isForPerson(conversation, message) || undefined;
  const agent = by_person ? HUMAN : (agentOfQueued(conversation, message) ?? rules.defaultAgent);
  const model = by_person ? undefined : rules.agents.get(agent)?.model;
  const data = {
    agent,
    provider: model?.provider,
    model: model?.name,
    execution_id: deriveId(conversation.id, message.turnId, 'run'),
    engine_id: engineId,
    release: rules.release,
    by_person,
  };
  return { type: 'ThreadStarted', turnid: message.turnId, data };
}

function runEnding(thread: Thread, { rules, now, isUnderWay }: Situation): Draft | undefined {
  const turnid = thread.turnId;
  for (const run of openRuns(thread)) {
    // A model call that began within the budget is paid for, so it is recorded even if a sibling spends the rest.
    const failure = needsStep(run) && !isUnderWay?.(stepKey(run)) && obstacle(thread, run, rules);
    if (failure) return runFailed(thread, run, failure, now);
    const step = finalStep(run);
    if (!step) continue;
    const unusable = whyUnusable(step);
    if (unusable) return runFailed(thread, run, unusable, now);
    const finish_reason = cutOf(step.finish_reason);
    const answer = step.output_json ?? step.text;
    const parent = run.parentCallId && thread.actions.get(run.parentCallId);
    if (!parent)
      return {
        type: 'ThreadCompleted',
        turnid,
        data: { response: answer || null, finish_reason, ...thread.totals },
      };
    const structured = step.output_json === undefined ? undefined : true;
    const data = {
      ...callFields(parent),
      output: answer,
      structured,
      finish_reason,
      duration_ms: elapsed(parent, now),
    };
    return { type: 'ActionExecuted', turnid, data };
  }
  return undefined;
}

/** Why a run's last step cannot stand as its answer. */
function whyUnusable(step: Step): RunFailure | undefined {
  const { no_answer, output_error, text, skip_history } = step;
  const finish_reason = cutOf(step.finish_reason);
  if (no_answer !== undefined) {
    const partial_text = (!skip_history && text) || undefined;
    const reason =
      step.on_reply === 'refused'
        ? 'reply_refused'
        : step.on_reply === 'failed'
          ? 'hook_failed'
          : 'model_error';
    return { reason, error: no_answer, partial_text, finish_reason };
  }
  if (output_error === undefined) return undefined;
  const error = finish_reason ? `${output_error} ${CUT_NOTES[finish_reason]}` : output_error;
  return { reason: 'invalid_output', error, finish_reason };
}

/** Why a run may not call its model again. */
function obstacle(thread: Thread, run: Run, rules: Rules): RunFailure | undefined {
  const agent = rules.agents.get(run.agent);
  if (!agent) return { reason: 'unknown_agent', error: `The config has no agent "${run.agent}".` };
  // A steer that finds the last step taken must still be answered.
  if (stepsOfAgent(run).length < agent.maxSteps + run.steers.length)
    return stuckInLoop(thread, run) ?? exhaustedBudget(thread, run, rules);
  return {
    reason: 'max_steps',
    error: `The agent "${run.agent}" reached maxSteps (${agent.maxSteps}) without an answer.`,
  };
}
