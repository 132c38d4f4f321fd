import { omit } from 'es-toolkit/object';
import { BadRecord } from '../bad-record';
import { textOf, type Warn } from '../content';
import { isNil, isFilled, isList, isObject, requiredString, type JsonObject } from '../fields';
import { thinking, toolUse, warnEncryptedReasoning, warnLeftOut, type Format } from './format';

/**
 * The items of OpenAI's Responses API, other than messages, which are in chat form already.
 * The Agents SDK for JavaScript has the same items, with `callId`, `function_call_result` and `rawContent`.
 */
export const responsesItem: Format = {
  recognises: (item) => isNil(item.role) && typeof item.type === 'string' && item.type !== 'message',
  givesStepPieces: true,
  rewrite(item, warn) {
    const callId = item.call_id ?? item.callId;
    switch (item.type) {
      case 'function_call':
      case 'custom_tool_call': {
        const field = item.type === 'function_call' ? 'arguments' : 'input';
        const call = toolUse(callId, requiredString(item, 'name'), item[field]);
        return [{ ...omit(item, [field]), role: 'assistant', content: [call] }];
      }
      case 'function_call_output':
      case 'custom_tool_call_output':
      case 'function_call_result':
        return [{ ...omit(item, ['output']), role: 'tool', tool_call_id: callId, content: outputOf(item) }];
      case 'reasoning': {
        const content = reasoningOfItem(item, warn);
        return content.length > 0 ? [{ role: 'assistant', content }] : [];
      }
      default:
        warnLeftOut('An item', item.type, warn);
        return [];
    }
  },
};

/** Stricter than `recognises`, for telling a list of items from a list of other things that have a type. */
export function isKnownItem({ type }: JsonObject): boolean {
  return typeof type === 'string' && /^(reasoning|item_reference|\w+_call(_output|_result)?)$/.test(type);
}

export function reasoningOfItem(item: JsonObject, warn: Warn): JsonObject[] {
  const hasEncrypted = [item, item.providerData, item.extras].some(
    (holder) => isObject(holder) && isFilled(holder.encrypted_content ?? holder.encryptedContent),
  );
  if (hasEncrypted) warnEncryptedReasoning(warn);
  return [item.summary, item.content, item.rawContent, item.text]
    .flatMap((parts) => (isList(parts) ? parts : [parts]))
    .flatMap((part) =>
      thinking(isObject(part) && typeof part.text === 'string' ? part.text : textOf(part, warn)),
    );
}

function outputOf(item: JsonObject): unknown {
  if (!('output' in item)) throw new BadRecord('"output" is missing from the result of a call.');
  const isSinglePart = item.type === 'function_call_result' && isObject(item.output);
  return isSinglePart ? [item.output] : item.output;
}
