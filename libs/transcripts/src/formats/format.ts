import type { Warn } from '../content';
import { isFilled, isPlainName, type JsonObject } from '../fields';

/** A form of message that is read by rewriting it as OpenAI chat or Anthropic messages. */
export interface Format {
  recognises(message: JsonObject): boolean;
  /** Fields that it does not use are passed on, so that one check can warn of all that go unread. */
  rewrite(message: JsonObject, warn: Warn): JsonObject[];
  /** Its messages are pieces of a step, and join the assistant messages next to them. */
  givesStepPieces?: boolean;
  /** Its recorders may give a result another id than its call, or give only one of them an id. */
  hasLooseIds?: boolean;
}

const CHAT_FIELDS = ['tool_calls', 'function_call', 'tool_call_id', 'tool_call_ids', 'thinking_blocks'];

/** Such a message is in OpenAI chat form, whatever else its recorder added. */
export function hasChatFields(message: JsonObject): boolean {
  return CHAT_FIELDS.some((field) => isFilled(message[field]));
}

export function toolUse(id: unknown, name: string, input: unknown): JsonObject {
  return { type: 'tool_use', id, name, input };
}

export function thinking(text: string, signature?: unknown): JsonObject[] {
  return text === '' && !isFilled(signature) ? [] : [{ type: 'thinking', thinking: text, signature }];
}

export function warnLeftOut(what: 'A part' | 'An item' | 'A message', type: unknown, warn: Warn): void {
  warn(`${what} of type ${isPlainName(type) ? type : 'unknown'} cannot be kept, and was left out.`);
}

export function warnEncryptedReasoning(warn: Warn): void {
  warn('Encrypted reasoning cannot be kept; only reasoning given as text is.');
}
