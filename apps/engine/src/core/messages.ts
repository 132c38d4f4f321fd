import type { RequestedCall } from '@threadlog/events';
import { argumentsTextOf, CUT_NOTES, withClosingText } from '@threadlog/turn';
import type { Action, Run, Step, Thread } from './state';

/** A conversation as a model sees it, in no provider's format. */
export type Message =
  { role: 'user'; text: string } | ({ role: 'assistant' } & Reply) | { role: 'tool'; results: ToolResult[] };

export type Reply = Pick<Step, 'text' | 'reasoning' | 'calls'> &
  Partial<Pick<Step, 'provider' | 'model' | 'provider_metadata' | 'order' | 'provider_calls'>>;

/** A user's message and all that followed from it. */
export type Turn = readonly Message[];

export interface ToolResult {
  callId: string;
  name: string;
  text: string;
  isError: boolean;
}

/** Every call is followed by exactly one result, in the order in which the model asked. */
export function messagesOf(thread: Thread, run: Run, closingText?: string): Message[] {
  const steps = withClosingText<Reply>(run.steps, closingText, plainReply);
  const replies = steps.flatMap((step): Message[] => {
    const actions = step.calls.flatMap((call) => thread.actions.get(call.call_id) ?? []);
    const results: Message[] = actions.length > 0 ? [{ role: 'tool', results: actions.map(resultOf) }] : [];
    return [{ ...step, role: 'assistant', calls: actions.map(callOf) }, ...results];
  });
  return [{ role: 'user', text: run.input }, ...replies];
}

/** From the last user message on. */
export const currentTurn = (messages: readonly Message[]) =>
  messages.slice(messages.findLastIndex(({ role }) => role === 'user'));

function callOf({ call, laterArguments }: Action): RequestedCall {
  if (laterArguments === undefined) return call;
  return { ...call, arguments_text: argumentsTextOf({ askedText: call.arguments_text, laterArguments }) };
}

export function plainReply(text: string): Message & Reply {
  return { role: 'assistant', text, reasoning: [], calls: [] };
}

function resultOf({ call, gate, laterArguments, result }: Action): ToolResult {
  const named = { callId: call.call_id, name: call.action_name };
  if (!result) return { ...named, text: 'No result was recorded for this call.', isError: true };
  const edit = gate?.isEdited
    ? `[The approver changed the arguments to ${JSON.stringify(laterArguments)}]\n`
    : '';
  const reason = gate?.reason ? `[The approver's reason: ${gate.reason}]\n` : '';
  if ('error' in result) return { ...named, text: edit + reason + result.error, isError: true };
  const cut = result.ref
    ? `\n[Truncated: this is only the beginning of an output of ${result.ref.bytes} bytes]`
    : '';
  const unfinished = result.cutBy ? `\n[${CUT_NOTES[result.cutBy]}]` : '';
  return { ...named, text: edit + reason + result.output + cut + unfinished, isError: false };
}
