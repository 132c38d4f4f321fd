import type { Refusal, SuppliedResult } from '@threadlog/events';
import { namedOutput } from '@threadlog/log';
import type { NamedBody } from '@threadlog/log';
import { contextIn } from '../core/identity';
import { answeredCall } from '../core/outside-calls';
import type { ResultCommand, StorableResult } from '../core/outside-calls';
import { claimsIn } from '../core/state';
import type { Conversation, OutsideCall } from '../core/state';
import { valueIsMissing } from '../tools/tool-result';
import { afterOnResult, askOnResult } from './call-hooks';
import type { JudgedResult, UnjudgedResult } from './call-hooks';
import { hookFailed } from './hook-failed';
import type { Ports } from './ports';

/** A result from a front end or a job: redacted, and past `onResult`. Its `body` has yet to be stored. */
export async function storableResult(
  ports: Ports,
  state: Conversation,
  command: ResultCommand,
  result: SuppliedResult,
): Promise<{ fields: StorableResult; body?: NamedBody } | Refusal> {
  const { redact } = ports.agents;
  const call = answeredCall(state, command);
  if ('refused' in call) return call;
  const isError = 'error' in result;
  const text = redact(isError ? result.error : result.output);
  const { agent } = call.fields;
  const needsHook = call.resultDigest === undefined && ports.agents.find(agent)?.hooks.onResult;
  const judged: JudgedResult = needsHook ? await judge(ports, state, call, { text, isError }) : { text };
  if ('failure' in judged) return hookFailed(ports, agent, judged, 'The result was not stored.');

  const { on_result } = judged;
  const kept = on_result === 'changed' ? redact(judged.text) : judged.text;
  if (isError) return { fields: { error: kept, on_result } };
  const { fields, body } = namedOutput(state.id, kept);
  return { fields: { ...fields, on_result }, body };
}

async function judge(
  ports: Ports,
  state: Conversation,
  { fields: { agent, call_id, action_name: name }, origin }: OutsideCall,
  result: UnjudgedResult,
): Promise<JudgedResult> {
  if (origin) {
    const context = () => contextIn(state, claimsIn(origin), origin.page);
    return askOnResult(ports, { agent, name, arguments: origin.arguments }, result, context);
  }
  const { thread } = state;
  const action = thread?.actions.get(call_id);
  if (thread && action) return afterOnResult(ports, { state, thread, action }, result);
  // The hook cannot be given the context of a turn that has ended.
  return { text: valueIsMissing('it came too late for onResult'), on_result: 'failed' };
}
