// An edit takes what was said out of the model's context. What was done cannot be taken back, so the model is told.
import { compact, countBy } from 'es-toolkit/array';
import type { FailureReason } from '@threadlog/events';
import { argumentsOf, argumentsTextOf, haveSameArguments, isSameJson } from '@threadlog/turn';
import { isAwaited } from '../state';
import type { Action, Conversation, Effect, PastTurn, Thread } from '../state';
import { clip } from './shorten';

const MOST_LISTED = 30;
const LONGEST_ARGUMENTS = 500;
const LONGEST_COUNTS = 2000;

const CUT_SHORT: FailureReason[] = ['timeout', 'stopped', 'outcome_unknown'];
const GRAVEST_FIRST: Effect['outcome'][] = ['succeeded', 'unknown', 'failed'];
const OUTCOMES: Record<Effect['outcome'], string> = {
  succeeded: 'succeeded',
  failed: 'failed',
  unknown: 'may or may not have taken effect',
};

/** A member's task is only words, and often repeats the message. Its own calls stand in its place. */
const isEffect = ({ attempts, memberExecutionId, result }: Action) =>
  !memberExecutionId && (attempts > 0 || isOutput(result));

/** A question that the user has not answered has changed nothing. */
export function hasHadEffect({ actions }: Thread): boolean {
  return actions.some((action) => isEffect(action) && !(isAwaited(action) && action.wait.kind === 'client'));
}

/** How this call ended when it ran in a superseded turn, if it did. `args` are what its tool would get now. */
export function supersededOutcome({ past }: Conversation, { call }: Action, args: unknown) {
  const asked = { askedText: call.arguments_text };
  // A schema may make up a value, such as an id, for each call. So what the model wrote counts too.
  const isSameCall = ({ name, argumentsText, askedText }: Effect) =>
    name === call.action_name &&
    (isSameJson(argumentsOf({ askedText: argumentsText }), args) || haveSameArguments({ askedText }, asked));
  const twins = past.flatMap(({ isSuperseded, effects }) => (isSuperseded ? effects.filter(isSameCall) : []));
  return GRAVEST_FIRST.find((outcome) => twins.some((twin) => twin.outcome === outcome));
}

export function effectsOf({ actions }: Thread): Effect[] {
  return [...actions.values()]
    .filter(isEffect)
    .sort((a, b) => a.order - b.order)
    .map(({ call, start, laterArguments = start?.arguments, hookArguments, result }) => ({
      name: call.action_name,
      isHooked: hookArguments !== undefined,
      argumentsText: argumentsTextOf({ askedText: call.arguments_text, laterArguments }),
      askedText: call.arguments_text,
      outcome: outcomeOf(result),
    }));
}

const isOutput = (result: Action['result']) => result !== undefined && 'output' in result;

function outcomeOf(result: Action['result']): Effect['outcome'] {
  if (!result) return 'unknown';
  if ('output' in result) return 'succeeded';
  return CUT_SHORT.includes(result.reason) ? 'unknown' : 'failed';
}

/** It keeps its place even if nothing is left of it, since a summary counts turns. */
export function superseded(turn: PastTurn): PastTurn {
  if (turn.isSuperseded) return turn;
  const texts = compact([turn.jobReport, turn.effects.length > 0 && noteOf(turn.effects)]);
  const messages = texts.map((text) => ({ role: 'user', text }) as const);
  return { ...turn, messages, isSuperseded: true };
}

function noteOf(effects: readonly Effect[]): string {
  const lines = effects
    .slice(0, MOST_LISTED)
    .map(
      ({ name, argumentsText, askedText, isHooked, outcome }) =>
        `- ${name} ${clip(isHooked ? askedText : argumentsText, LONGEST_ARGUMENTS)}: ${OUTCOMES[outcome]}`,
    );
  const others = Object.entries(countBy(effects.slice(MOST_LISTED), ({ name }) => `"${name}"`))
    .map(([name, count]) => `${count} of ${name}`)
    .join(', ');
  return [
    '[The user took a message back, and its turn is left out. These tool calls ran in it, and were not undone:',
    ...lines,
    ...(others ? [`- further calls: ${clip(others, LONGEST_COUNTS)}`] : []),
    ']',
  ].join('\n');
}
