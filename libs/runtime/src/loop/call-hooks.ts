// An agent's `onCall` and `onResult`. Each verdict is stored in the event that it leads to.
import type { ThreadContext } from '@threadlog/sdk';
import { isSameJson, parseArguments } from '@threadlog/turn';
import { runHook } from '../agents/hooks';
import type { Decided, HookFailure } from '../agents/hooks';
import { inputOfEdit, keepsValuesOf } from '../core/approved-call';
import { mayRun } from '../core/grants';
import { threadContext } from '../core/identity';
import type { Action, Conversation, Thread } from '../core/state';
import { publicErrorOf } from '../tools/public-error';
import { resultText } from '../tools/tool-result';
import type { Ports } from './ports';
import { screen } from './screen';
import type { Screened } from './screen';

type HookPorts = Pick<Ports, 'agents' | 'clock'>;
type Arguments = Record<string, unknown>;

export interface CallPlace {
  state: Conversation;
  thread: Thread;
  action: Action;
}

/** A call that loses its place to another before its event is stored is screened again. */
const unstored = new WeakMap<Action['call'], Promise<Decided<'onCall'> | undefined>>();

export function askOnCall({ agents, clock }: HookPorts, { state, thread, action }: CallPlace, args: unknown) {
  const input = { name: action.call.action_name, arguments: args as Arguments };
  return runHook(agents.get(action.agent), 'onCall', input, { context: threadContext(state, thread), clock });
}

/** A call that has reached its gate or its start has had its verdict. */
export async function afterOnCall(ports: HookPorts, place: CallPlace, screened: Screened): Promise<Screened> {
  const { thread, action } = place;
  const { screening } = screened;
  const isDue =
    !action.gate && action.attempts === 0 && !action.call.searches_tools && mayRun(thread, action);
  if ('reason' in screening || !isDue || !ports.agents.get(action.agent).hooks.onCall) return screened;
  const deciding = unstored.get(action.call) ?? askOnCall(ports, place, screening.arguments);
  unstored.set(action.call, deciding);
  const decided = (await deciding) ?? {};

  const { source } = screening;
  const notRun = (on_call: string, why: string, public_error?: string): Screened => {
    const reason = on_call === 'denied' ? 'not_permitted' : 'error';
    return { screening: { reason, error: `The call was not run: ${why}`, public_error, on_call, source } };
  };
  if ('failure' in decided)
    return notRun('failed', `${decided.failure}.`, publicErrorOf(decided.thrown, ports.agents.redact));
  if (decided.deny !== undefined) return notRun('denied', decided.deny);
  const edit = decided.arguments && parseArguments(resultText(decided.arguments));
  if (edit && 'problem' in edit) return notRun('failed', 'onCall gave arguments that cannot be stored.');
  if (!edit || isSameJson(edit.value, screening.arguments))
    return { ...screened, screening: { ...screening, hooked: { on_call: 'passed' } } };

  const hook_arguments = inputOfEdit(edit.value, screening.arguments, screened.given);
  const changed = await screen(
    ports.agents,
    place,
    action,
    { value: hook_arguments, isHooks: true },
    edit.value,
  );
  if ('reason' in changed.screening)
    return notRun('changed', `onCall changed its arguments. ${changed.screening.error}`);
  // A value that was meant to bind the call must not be dropped in silence.
  if (!keepsValuesOf(edit.value, changed.screening.arguments))
    return notRun('changed', "onCall gave arguments that the tool's schema would convert or drop.");
  return { ...changed, screening: { ...changed.screening, hooked: { on_call: 'changed', hook_arguments } } };
}

export interface UnjudgedResult {
  text: string;
  isError: boolean;
}

export type JudgedResult = { text: string; on_result?: string } | HookFailure;

export function afterOnResult(
  ports: HookPorts,
  { state, thread, action: { agent, call, start } }: CallPlace,
  result: UnjudgedResult,
): Promise<JudgedResult> {
  if (call.searches_tools) return Promise.resolve({ text: result.text });
  const made = { agent, name: call.action_name, arguments: start?.arguments };
  return askOnResult(ports, made, result, () => threadContext(state, thread));
}

export async function askOnResult(
  { agents, clock }: HookPorts,
  call: { agent: string; name: string; arguments: unknown },
  { text, isError }: UnjudgedResult,
  context: () => ThreadContext,
): Promise<JudgedResult> {
  const agent = agents.find(call.agent);
  if (!agent?.hooks.onResult) return { text };
  const input = { name: call.name, arguments: call.arguments as Arguments, output: text, isError };
  const decided = await runHook(agent, 'onResult', input, { context: context(), clock });
  if (decided && 'failure' in decided) return decided;
  const output = decided?.output === undefined ? text : resultText(decided.output);
  return { text: output, on_result: output === text ? 'passed' : 'changed' };
}
