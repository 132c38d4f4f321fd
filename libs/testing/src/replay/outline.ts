import { argumentsTextOf, outputText } from '@threadlog/turn';
import { actionsOf } from '@threadlog/runtime';
import type { Action, Run, Step, Thread } from '@threadlog/runtime';
import { shownArguments } from './arguments';
import { askerOf } from './read-calls';
import type { ReadCall } from './read-calls';
import type { Line, Outline } from './types';

const MOST_LINES = 200;
const LONGEST_RESULT = 1000;
const LONGEST_TEXT = 10_000;

export function clip(text: string, most: number): string {
  return text.length <= most
    ? text
    : `${text.slice(0, most).toWellFormed()}… [${text.length} characters in all]`;
}

export const shortText = (text: string) => clip(text, LONGEST_TEXT);

export function outlineOf(thread: Thread | undefined, reply: string | undefined, read: ReadCall): Outline {
  const lines = thread ? linesOf(thread, thread.runs[0], read) : [];
  const steps = thread?.runs.flatMap((run) => run.steps) ?? [];
  return {
    models: [...new Set(steps.map(({ model }) => model))],
    lines: lines.slice(0, MOST_LINES),
    linesLeftOut: Math.max(0, lines.length - MOST_LINES),
    reply: reply && shortText(reply),
  };
}

/** What a run says after its last call and its last steer is its reply. */
export function stepsBeforeReply({ steps, steers }: Run): number {
  const lastWithCalls = steps.findLastIndex(({ calls }) => calls.length > 0) + 1;
  return Math.max(lastWithCalls, (steers.at(-1)?.iteration ?? 1) - 1);
}

function linesOf(thread: Thread, run: Run, read: ReadCall): Line[] {
  const placeOf = (made: { agent: string }) => ({
    depth: run.chain.length - 1,
    agent: askerOf(run, made).agent,
  });
  const ofText = (step: Step): Line[] =>
    step.text ? [{ ...placeOf(step), kind: 'text', text: shortText(step.text) }] : [];
  const ofCall = (action: Action): Line[] => {
    const member = thread.runs.find(({ executionId }) => executionId === action.memberExecutionId);
    const call: Line = {
      ...placeOf(action),
      kind: 'call',
      ...callOf({ ...action, call: read(askerOf(run, action), action.call) }),
      ...(!member && resultOf(action)),
    };
    return [call, ...(member ? linesOf(thread, member, read) : [])];
  };
  const steersAfter = (steps: number): Line[] =>
    run.steers
      .filter(({ iteration }) => iteration === steps + 1)
      .map(({ content }) => ({ ...placeOf(run), kind: 'steer', text: shortText(content) }));
  // The reply of the turn's own agent has its own place.
  const end = run.parentCallId ? undefined : stepsBeforeReply(run);
  const ofSteps = run.steps
    .slice(0, end)
    .flatMap((step, index) => [
      ...ofText(step),
      ...actionsOf(thread, step).flatMap(ofCall),
      ...steersAfter(index + 1),
    ]);
  return [...steersAfter(0), ...ofSteps];
}

function callOf({ call, gate, laterArguments }: Action) {
  const askedText = call.arguments_text;
  const asked = gate ? askedText : argumentsTextOf({ askedText, laterArguments });
  return {
    id: call.call_id,
    name: shortText(call.action_name),
    argumentsText: shortText(outputText(shownArguments(asked))),
  };
}

/** A replay ends a changed turn by stopping it, and the calls that this closes have no result to show. */
function resultOf({ result }: Action) {
  if (!result) return {};
  if ('output' in result) return { result: clip(result.output, LONGEST_RESULT) };
  return result.reason === 'stopped' ? {} : { result: clip(result.error, LONGEST_RESULT), isError: true };
}
