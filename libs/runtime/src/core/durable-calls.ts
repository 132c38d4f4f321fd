// What a durable tool may do next. `started` is its call as it was when the tool was entered.
import { LIMITS } from '@threadlog/events';
import type { Draft, EventData } from '@threadlog/events';
import { awaitsAttempt, isStillOpen } from './actions';
import { callFields } from './drafts';
import { isHeld } from './state';
import type { Action, Conversation, ToolStep } from './state';
import { NO_STEPS, sleepEnded } from './tool-steps';

export interface Entry {
  engineId: string;
  turnId: string;
  started: Action;
}

export type StepFailure = Pick<
  EventData<'ToolStepFailed'>,
  'error' | 'error_name' | 'error_code' | 'public_error'
>;
export type StepEnding = { duration_ms: number } & ({ value_json?: string } | StepFailure);

export const durableIn = ({ thread }: Conversation, { started }: Entry) =>
  thread?.actions.get(started.call.call_id)?.durable ?? NO_STEPS;

export const stepIn = (state: Conversation, entry: Entry, name: string): ToolStep | undefined =>
  durableIn(state, entry).steps.get(name);

export const mayGoOn = (state: Conversation, { started, engineId }: Entry) =>
  awaitsAttempt(state, started, engineId) && !isHeld(state);

/** A step that was started and has no end was cut, since one entry starts each name once. */
export function admitStep(
  state: Conversation,
  entry: Entry,
  step: string,
  idempotent: boolean,
): Draft | undefined {
  const { attempts = 0, end } = stepIn(state, entry, step) ?? {};
  if (end || !mayGoOn(state, entry)) return undefined;
  const [turnid, named] = [entry.turnId, { ...callFields(entry.started), step }];
  if (attempts === 0 || idempotent)
    return { type: 'ToolStepStarted', turnid, data: { ...named, attempt: attempts + 1 } };
  const error =
    `The outcome is unknown (outcome_unknown): the engine stopped while the step ${JSON.stringify(step)} ran, ` +
    'so it may or may not have taken effect. It was not run again.';
  const data = { ...named, reason: 'outcome_unknown', error, error_code: 'outcome_unknown', duration_ms: 0 };
  return { type: 'ToolStepFailed', turnid, data };
}

/** A step's first value counts, from whichever engine. An error after the thread was lost may be only the abort's. */
export function settleToolStep(
  state: Conversation,
  entry: Entry,
  step: string,
  given: StepEnding,
): Draft | undefined {
  const { started, turnId: turnid, engineId } = entry;
  if (state.erased || !state.callIds.has(started.call.call_id)) return undefined;
  const late = !isStillOpen(state, started) || stepIn(state, entry, step)?.end !== undefined || undefined;
  if ('error' in given && !late && !awaitsAttempt(state, started, engineId)) return undefined;
  const ending = withinLimits(given, durableIn(state, entry).valueBytes);
  const named = { ...callFields(started), step, late };
  return 'error' in ending
    ? { type: 'ToolStepFailed', turnid, data: { ...named, ...ending, reason: 'error' } }
    : { type: 'ToolStepCompleted', turnid, data: { ...named, ...ending } };
}

export const valueNotStored = (why: string): StepFailure => ({
  error: `The step ran, but its value was not stored: ${why}. Return only what the tool needs of it.`,
  error_code: 'value_not_stored',
});

function withinLimits(ending: StepEnding, earlierBytes: number): StepEnding {
  if ('error' in ending) return ending;
  const { value_json = '', duration_ms } = ending;
  const bytes = Buffer.byteLength(value_json);
  if (bytes > LIMITS.toolStepBytes)
    return { ...valueNotStored(`its ${bytes} bytes are over the limit of 1 MiB`), duration_ms };
  if (earlierBytes + bytes > LIMITS.allToolStepBytes)
    return { ...valueNotStored("the call's steps are over the limit of 16 MiB together"), duration_ms };
  return ending;
}

export function beginSleep(
  state: Conversation,
  entry: Entry,
  step: string,
  until: number,
): Draft | undefined {
  if (stepIn(state, entry, step) || !mayGoOn(state, entry)) return undefined;
  const data = {
    ...callFields(entry.started),
    step,
    attempt: 1,
    sleeps_until: new Date(until).toISOString(),
  };
  return { type: 'ToolStepStarted', turnid: entry.turnId, data };
}

/** For a sleep that ends while the tool is busy with something else. */
export function endSleep(state: Conversation, entry: Entry, step: string, now: number): Draft | undefined {
  const action = state.thread?.actions.get(entry.started.call.call_id);
  if (!action || stepIn(state, entry, step)?.end || !mayGoOn(state, entry)) return undefined;
  return sleepEnded(entry.turnId, action, step, now);
}

export function fallAsleep(
  state: Conversation,
  entry: Entry,
  step: string,
  ranMs: number,
): Draft | undefined {
  const { sleepsUntil, end } = stepIn(state, entry, step) ?? {};
  if (sleepsUntil === undefined || end || !mayGoOn(state, entry)) return undefined;
  const until = new Date(sleepsUntil).toISOString();
  const ran_ms = durableIn(state, entry).ranMs + ranMs;
  return {
    type: 'ActionSleeping',
    turnid: entry.turnId,
    data: { ...callFields(entry.started), step, until, ran_ms },
  };
}
