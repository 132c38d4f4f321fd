import { omit } from 'es-toolkit/object';
import { contentParts, type Warn } from '../content';
import { isFilled, isList, isObject, optionalString, requiredString, type JsonObject } from '../fields';
import { valueText } from './ai-sdk-parts';
import { hasChatFields, thinking, toolUse, type Format } from './format';
import { mediaPart, messagesOfParts, resultPart, textPart } from './mixed-parts';

const OWN_TYPES = /^((server_)?tool_call(_response)?|blob|uri)$/;

/** The messages of OpenTelemetry's conventions for generative AI. */
export const otelMessage: Format = {
  recognises: (message) =>
    isList(message.parts) &&
    typeof message.role === 'string' &&
    message.parts.some(isOtelPart) &&
    !isFilled(message.content) &&
    !hasChatFields(message),
  givesStepPieces: true,
  hasLooseIds: true,
  rewrite(message, warn) {
    const parts = contentParts(message.parts).flatMap((part) => rewritePart(part, warn));
    const role = message.role === 'model' ? 'assistant' : message.role;
    return messagesOfParts(role, omit(message, ['parts']), parts);
  },
};

/** The AI SDK's parts have some of the same types, with `text` where these have `content`. */
export function isOtelPart(part: unknown): boolean {
  if (!isObject(part) || typeof part.type !== 'string') return false;
  if (part.type === 'file') return 'file_id' in part;
  const isWords = ['text', 'reasoning', 'thinking'].includes(part.type);
  return isWords ? 'content' in part && !('text' in part) : OWN_TYPES.test(part.type);
}

function rewritePart(part: JsonObject, warn: Warn): JsonObject[] {
  switch (part.type) {
    case 'text':
      return [textPart(valueText(part.content ?? part.text ?? ''))];
    case 'refusal':
      return [textPart(part.content ?? part.refusal)];
    case 'reasoning':
    case 'thinking':
      return thinking(optionalString(part, 'content') ?? optionalString(part, 'text') ?? '');
    case 'Microsoft.Extensions.AI.TextReasoningContent':
      return thinking(optionalString(isObject(part.content) ? part.content : part, 'text') ?? '');
    case 'tool_call':
    case 'server_tool_call':
      return [toolUse(part.id, requiredString(part, 'name'), part.arguments ?? part.server_tool_call)];
    case 'tool_call_response':
    case 'server_tool_call_response':
      return [resultOf(part, warn)];
    case 'blob':
    case 'uri':
    case 'file':
      return [mediaPart(part.modality ?? part.mime_type)];
    default:
      return [{ type: part.type }];
  }
}

function resultOf(part: JsonObject, warn: Warn): JsonObject {
  // The schema says `response`. Pydantic AI and the conventions' own early examples say `result`.
  const field = ['response', 'result', 'server_tool_call_response', 'content'].find((key) => key in part);
  if (field === undefined) warn('A result has no "response", and is read as empty.');
  const isError = typeof part.is_error === 'boolean' ? part.is_error : undefined;
  return resultPart(part.id, part.name, valueText(field && part[field]), isError);
}
