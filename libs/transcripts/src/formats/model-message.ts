import { isDeepStrictEqual } from 'node:util';
import { omit } from 'es-toolkit/object';
import { contentParts, textOf, type Warn } from '../content';
import { isFilled, isList, isObject, requiredString, type JsonObject } from '../fields';
import { denialText, spokenParts, toolMessage, valueText } from './ai-sdk-parts';
import { hasChatFields, toolUse, warnLeftOut, type Format } from './format';
import { Steps } from './steps';

const APPROVAL_PARTS: unknown[] = ['tool-approval-request', 'tool-approval-response'];
const OWN_PARTS: unknown[] = ['tool-call', 'tool-result', 'redacted-reasoning', ...APPROVAL_PARTS];

/** The AI SDK's `ModelMessage`, and version 4's `CoreMessage`. One with only text and files is in chat form. */
export const modelMessage: Format = {
  recognises: (message) =>
    (message.role === 'assistant' || message.role === 'tool') &&
    isList(message.content) &&
    message.content.some(isOwnPart) &&
    !hasChatFields(message),
  rewrite: (message, warn) => (message.role === 'tool' ? toolMessages : assistantMessages)(message, warn),
};

function isOwnPart(part: unknown): boolean {
  if (!isObject(part)) return false;
  return OWN_PARTS.includes(part.type) || (part.type === 'reasoning' && typeof part.text === 'string');
}

function assistantMessages(message: JsonObject, warn: Warn): JsonObject[] {
  const steps = new Steps();
  const add = (part: JsonObject) => {
    // The provider ran a tool within this message, and what follows was written with its result in hand.
    if (steps.hasResults && part.type !== 'tool_use') steps.endStep();
    steps.add(part);
  };
  for (const part of contentParts(message.content)) {
    if (part.type === 'tool-call')
      add(toolUse(part.toolCallId, requiredString(part, 'toolName'), part.input ?? part.args));
    else if (part.type === 'tool-result') steps.addResult(resultMessage(part, warn));
    else if (APPROVAL_PARTS.includes(part.type)) warnLeftOut('A part', part.type, warn);
    else spokenParts(part, warn).forEach(add);
  }
  return steps.finish(message);
}

function toolMessages(message: JsonObject, warn: Warn): JsonObject[] {
  const fields = omit(message, ['content']);
  return contentParts(message.content).flatMap((part) => {
    if (part.type === 'tool-result') return [{ ...fields, ...resultMessage(part, warn) }];
    warnLeftOut('A part', part.type, warn);
    return [];
  });
}

function resultMessage(part: JsonObject, warn: Warn): JsonObject {
  if (!('output' in part)) return toolMessage(part, version4Result(part, warn), part.isError === true);
  const output = isObject(part.output) ? part.output : {};
  if (output.type === 'execution-denied') return toolMessage(part, denialText(output), true);
  switch ('value' in output && output.type) {
    case 'text':
    case 'json':
      return toolMessage(part, valueText(output.value), false);
    case 'error-text':
    case 'error-json':
      return toolMessage(part, valueText(output.value), true);
    case 'content':
      return toolMessage(part, textOf(output.value, warn), false);
    default:
      // The SDK's step results have the tool's own value here, with no wrapper.
      return toolMessage(part, valueText(part.output), part.isError === true);
  }
}

function version4Result({ result, experimental_content: parts }: JsonObject, warn: Warn): string {
  if (!isFilled(parts)) return valueText(result);
  if (result === undefined || isDeepStrictEqual(result, parts)) return textOf(parts, warn);
  warn('The field "experimental_content" is not read; "result" is.');
  return valueText(result);
}
