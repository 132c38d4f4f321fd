import type { RequestedCall } from '@threadlog/events';
import { argumentsTextOf } from '@threadlog/turn';
import { actionsOf } from '@threadlog/runtime';
import type { Action, Run, Thread } from '@threadlog/runtime';
import { canonicalJson } from './arguments';
import { askerOf } from './read-calls';
import type { ReadCall } from './read-calls';
import { pairReworded } from './reworded';
import type { Rewording } from './reworded';

export interface RecordedCall {
  action: Action;
  /** As the model asked for it, before any approver's edit. */
  asked: RequestedCall;
  key: string;
  /** Of the arguments as they are read. Absent if the call was refused for them: it then meant nothing else. */
  keyAsRead?: string;
}

interface StepMatch {
  /** By the ids of the step's calls. */
  matches: Map<string, RecordedCall>;
  remaining: RecordedCall[];
  reworded: Rewording[];
  /** The first call that is off the record. */
  difference?: { expected?: RecordedCall; unexpected: RequestedCall };
}

interface Reading {
  read: (call: RequestedCall) => RequestedCall;
  isMember: (call: RequestedCall) => boolean;
}

const keyOf = ({ action_name, arguments_text }: RequestedCall) =>
  JSON.stringify([action_name, canonicalJson(arguments_text)]);

/** A run's own calls, in the order in which they were asked for. */
export function recordedCalls(thread: Thread, run: Run, read: ReadCall): RecordedCall[] {
  return run.steps
    .flatMap((step) => actionsOf(thread, step))
    .map((action) => {
      const { call, laterArguments, result } = action;
      // An outside loop may name a call first, and give its arguments only as it starts.
      const isToldLater = thread.external && call.arguments_text.trim() === '';
      const asked = isToldLater
        ? { ...call, arguments_text: argumentsTextOf({ askedText: '', laterArguments }) }
        : call;
      const wasRefused = result && 'reason' in result && result.reason === 'invalid_arguments';
      return {
        action,
        asked,
        key: keyOf(asked),
        keyAsRead: wasRefused ? undefined : keyOf(read(askerOf(run, action), asked)),
      };
    });
}

export const hasHandedOver = ({ handoff, result }: Action) =>
  handoff !== undefined && result !== undefined && 'output' in result;

/**
 * Pairs a step's calls with recorded ones, each of which serves once. Calls may be grouped into steps anew, but one
 * that overtakes a call of an earlier step is off the record: its recorded result may depend on that one.
 */
export function matchStep(
  recorded: readonly RecordedCall[],
  calls: readonly RequestedCall[],
  { read, isMember }: Reading,
): StepMatch {
  const left = [...recorded];
  const matches = new Map<string, RecordedCall>();
  for (const call of calls) {
    const [key, keyAsRead] = [keyOf(call), keyOf(read(call))];
    const index = left.findIndex((candidate) => candidate.key === key || candidate.keyAsRead === keyAsRead);
    const [match] = index < 0 ? [] : left.splice(index, 1);
    if (match) matches.set(call.call_id, match);
  }
  const isUnmatched = ({ call_id }: RequestedCall) => !matches.has(call_id);
  const reworded = pairReworded(left, calls.filter(isUnmatched).filter(isMember), read);
  for (const { call, twin } of reworded) matches.set(call.call_id, twin);
  const remaining = left.filter((candidate) => !reworded.some(({ twin }) => twin === candidate));
  const match = { matches, remaining, reworded };

  const [next] = remaining;
  const unmatched = calls.find(isUnmatched);
  if (unmatched) {
    const ofNextStep = remaining.filter(({ action }) => action.iteration === next?.action.iteration);
    const namesake = ofNextStep.find(({ asked }) => asked.action_name === unmatched.action_name);
    return { ...match, difference: { expected: namesake ?? next, unexpected: unmatched } };
  }
  const early = calls.find(({ call_id }) => overtakes(matches.get(call_id), next));
  return { ...match, difference: early && { expected: next, unexpected: early } };
}

export const overtakes = (made?: RecordedCall, unmade?: RecordedCall) =>
  made !== undefined && unmade !== undefined && made.action.iteration > unmade.action.iteration;
