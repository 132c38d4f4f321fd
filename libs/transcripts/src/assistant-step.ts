import { cutOf } from '@threadlog/turn';
import { BadRecord } from './bad-record';
import { contentParts, textOf, type Warn } from './content';
import { jsonText } from './exact-json';
import {
  isNil,
  isList,
  isObject,
  optionalString,
  recordedId,
  requiredString,
  type JsonObject,
} from './fields';
import type { TranscriptCall, TranscriptStep } from './types';

/** OpenAI's form keeps calls and reasoning in fields, Anthropic's in content parts; neither clashes with the other. */
export function assistantStep(message: JsonObject, warn: Warn): TranscriptStep {
  // LiteLLM keeps Anthropic's blocks in this field, beside a copy of their text.
  const blocks = contentParts(message.thinking_blocks);
  const reasoning = blocks.length > 0 ? [] : reasoningInFields(message, warn);
  const calls = callsInFields(message, warn);
  const spoken: JsonObject[] = [];
  for (const part of [...blocks, ...contentParts(message.content)]) {
    if (part.type === 'tool_use') {
      calls.push(toCall(part.id, part, part.input));
    } else if (part.type === 'thinking') {
      const signature = optionalString(part, 'signature');
      reasoning.push({ text: requiredString(part, 'thinking'), ...(signature && { signature }) });
    } else if (part.type === 'redacted_thinking') {
      reasoning.push({ text: '', redacted: requiredString(part, 'data') });
    } else {
      spoken.push(part);
    }
  }
  if (!isNil(message.refusal)) spoken.push({ type: 'refusal', refusal: message.refusal });
  if (!isNil(message.audio)) spoken.push({ type: 'audio' });
  if (!('content' in message) && spoken.length + calls.length + reasoning.length === 0) {
    throw new BadRecord('An assistant message needs "content" or "tool_calls".');
  }
  const finishReason = message.finish_reason ?? message.stop_reason;
  const cutBy = typeof finishReason === 'string' ? cutOf(finishReason) : undefined;
  return { text: textOf(spoken, warn), reasoning, calls, ...(cutBy && { cutBy }) };
}

function reasoningInFields(message: JsonObject, warn: Warn): TranscriptStep['reasoning'] {
  const text = message.reasoning_content ?? message.reasoning ?? message.tool_plan ?? '';
  const details = message.reasoning_details;
  if (typeof text !== 'string' || (isList(details) && details.length > 0)) {
    warn('Structured reasoning fields cannot be kept; only reasoning given as text is.');
  }
  return typeof text === 'string' && text !== '' ? [{ text }] : [];
}

function callsInFields(message: JsonObject, warn: Warn): TranscriptCall[] {
  const listed = message.tool_calls ?? [];
  if (!isList(listed)) throw new BadRecord('"tool_calls" must be a list.');
  const hasOnlyLegacyCall = listed.length === 0 && !isNil(message.function_call);
  const legacyName = isObject(message.function_call) ? message.function_call.name : undefined;
  const repeatsLegacyCall = (entry: unknown) =>
    isObject(entry) && isObject(entry.function) && entry.function.name === legacyName;
  if (listed.length > 0 && !isNil(legacyName) && !listed.some(repeatsLegacyCall)) {
    warn('The field "function_call" is not read, since there are "tool_calls".');
  }
  return (hasOnlyLegacyCall ? [{ function: message.function_call }] : listed).map((entry) => {
    if (isObject(entry) && isObject(entry.function)) {
      return toCall(entry.id, entry.function, entry.function.arguments);
    }
    if (isObject(entry) && isObject(entry.custom)) return toCall(entry.id, entry.custom, entry.custom.input);
    throw new BadRecord('Each tool call needs a "function" object with its "name" and "arguments".');
  });
}

function toCall(id: unknown, tool: JsonObject, input: unknown): TranscriptCall {
  return {
    id: recordedId(id),
    name: requiredString(tool, 'name'),
    argumentsText: typeof input === 'string' ? input : jsonText(input ?? {}),
  };
}
