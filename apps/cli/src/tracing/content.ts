// What users, models and tools said, in the GenAI conventions' JSON forms.
import type { Attributes } from '@opentelemetry/api';
import { firstBytes } from '@threadlog/events';
import type { EventData, RequestedCall } from '@threadlog/events';
import { argumentsOf, argumentsTextOf } from '@threadlog/turn';
import type { CallArguments } from '@threadlog/turn';

/** Texts are cut before they become JSON, so that it stays valid. */
const TEXT_BYTES = 8 * 1024;
const MOST_LISTED_CALLS = 16;
/** A turn may have a hundred steers, and a receiver refuses a span that is too large. */
const ALL_INPUT_BYTES = 16 * TEXT_BYTES;

export const clipped = (text: string) => firstBytes(text, TEXT_BYTES);

export const textParts = (text: string, bytes = TEXT_BYTES) =>
  text === '' ? [] : [{ type: 'text', content: firstBytes(text, bytes) }];

export const callPart = ({ call_id, action_name, arguments_text }: RequestedCall, bytes = TEXT_BYTES) => ({
  type: 'tool_call',
  id: call_id,
  name: firstBytes(action_name, bytes),
  arguments: argumentsOf({ askedText: firstBytes(arguments_text, bytes) }),
});

/** `steers` are the messages that joined the turn later. */
export function ofInput(
  text: string,
  role = 'user',
  steers: readonly { content: string }[] = [],
): Attributes {
  const share = Math.floor(ALL_INPUT_BYTES / (steers.length + 1));
  const message = (from: string, said: string) => ({ role: from, parts: textParts(firstBytes(said, share)) });
  const messages = [message(role, text), ...steers.map(({ content }) => message('user', content))];
  return { 'gen_ai.input.messages': JSON.stringify(messages) };
}

export const ofAnswer = (text: string, finishReason = 'stop', calls: object[] = []): Attributes => ({
  'gen_ai.output.messages': JSON.stringify([
    { role: 'assistant', parts: [...textParts(text), ...calls], finish_reason: finishReason },
  ]),
});

export function ofStep({ text, calls, finish_reason }: EventData<'StepCompleted'>): Attributes {
  const parts = calls.slice(0, MOST_LISTED_CALLS).map((call) => callPart(call));
  return ofAnswer(text, finish_reason ?? (calls.length > 0 ? 'tool_call' : 'stop'), parts);
}

export const ofCall = (call: CallArguments, output?: string): Attributes => ({
  'gen_ai.tool.call.arguments': clipped(argumentsTextOf(call)),
  'gen_ai.tool.call.result': output && clipped(output),
});
