import { actionsOf } from './state';
import type { Action, Run, Step, Thread } from './state';

/** A conversation as a model sees it, in no provider's format. */
export type Message =
  | { role: 'user'; text: string }
  | ({ role: 'assistant' } & Pick<Step, 'text' | 'reasoning' | 'calls'> &
      Partial<Pick<Step, 'provider' | 'provider_metadata'>>)
  | { role: 'tool'; results: ToolResult[] };

export interface ToolResult {
  callId: string;
  name: string;
  text: string;
  isError: boolean;
}

/** Every call is followed by exactly one result, in the order in which the model asked. */
export function messagesOf(thread: Thread, run: Run): Message[] {
  const replies = run.steps.flatMap((step): Message[] => {
    const { text, reasoning, calls, provider, provider_metadata } = step;
    const reply: Message = { role: 'assistant', text, reasoning, calls, provider, provider_metadata };
    return calls.length === 0
      ? [reply]
      : [reply, { role: 'tool', results: actionsOf(thread, step).map(resultOf) }];
  });
  return [{ role: 'user', text: run.input }, ...replies];
}

export function plainReply(text: string): Message {
  return { role: 'assistant', text, reasoning: [], calls: [] };
}

function resultOf({ call, gate, result }: Action): ToolResult {
  const named = { callId: call.call_id, name: call.action_name };
  if (!result) return { ...named, text: 'No result was recorded for this call.', isError: true };
  const edit =
    gate?.editedArguments === undefined
      ? ''
      : `[The approver changed the arguments to ${JSON.stringify(gate.editedArguments)}]\n`;
  if ('error' in result) return { ...named, text: edit + result.error, isError: true };
  const cut = result.ref
    ? `\n[Truncated: this is only the beginning of an output of ${result.ref.bytes} bytes]`
    : '';
  return { ...named, text: edit + result.output + cut, isError: false };
}
