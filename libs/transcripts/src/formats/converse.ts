import { partition } from 'es-toolkit/array';
import { omit } from 'es-toolkit/object';
import { textOf, type Warn } from '../content';
import { jsonText } from '../exact-json';
import { isFilled, isList, isNil, isObject, objectsIn, requiredString, type JsonObject } from '../fields';
import { warnOfField } from '../unread-fields';
import { hasChatFields, thinking, toolUse, warnEncryptedReasoning, type Format } from './format';
import { messagesOfParts, resultPart, textPart } from './mixed-parts';

const BLOCK_KINDS = [
  'text',
  'toolUse',
  'toolResult',
  'reasoningContent',
  'image',
  'document',
  'video',
  'audio',
  'cachePoint',
  'guardContent',
  'citationsContent',
  'searchResult',
];

/** The messages of Bedrock's Converse API, which Strands keeps too. A block's key says what it is. */
export const converse: Format = {
  recognises: (message) =>
    isList(message.content) &&
    typeof message.role === 'string' &&
    message.role !== 'tool' &&
    message.content.some(isConverseBlock) &&
    !hasChatFields(message),
  rewrite: (message, warn) =>
    messagesOfParts(message.role, omit(message, ['content']), blocksIn(message, 'content', warn)),
};

export function isConverseBlock(block: unknown): boolean {
  return isObject(block) && isNil(block.type) && BLOCK_KINDS.some((kind) => !isNil(block[kind]));
}

function blocksIn(holder: JsonObject, key: string, warn: Warn): JsonObject[] {
  if (typeof holder[key] === 'string') return [textPart(holder[key])];
  return objectsIn(holder, key).flatMap((block) => {
    if (typeof block.type === 'string') return [block];
    const keys = Object.keys(block).filter((key) => !isNil(block[key]));
    const [known, others] = partition(keys, (key) => key === 'json' || BLOCK_KINDS.includes(key));
    if (known.length === 0) return others.map((type) => ({ type }));
    for (const key of others) warnOfField(key, warn);
    return known.flatMap((kind) => rewriteBlock(kind, block[kind], warn));
  });
}

function rewriteBlock(kind: string, value: unknown, warn: Warn): JsonObject[] {
  const fields = isObject(value) ? value : {};
  switch (kind) {
    case 'text':
      return [textPart(value)];
    case 'json':
      return [textPart(jsonText(value))];
    case 'toolUse':
      return [toolUse(fields.toolUseId, requiredString(fields, 'name'), fields.input)];
    case 'toolResult': {
      const text = textOf(blocksIn(fields, 'content', warn), warn);
      return [resultPart(fields.toolUseId, undefined, text, fields.status === 'error')];
    }
    case 'reasoningContent': {
      const { reasoningText, redactedContent } = fields;
      if (isFilled(redactedContent)) warnEncryptedReasoning(warn);
      if (!isObject(reasoningText)) return isFilled(redactedContent) ? [] : [{ type: kind }];
      return thinking(requiredString(reasoningText, 'text'), reasoningText.signature);
    }
    case 'guardContent':
      return [isObject(fields.text) ? textPart(fields.text.text) : { type: 'image' }];
    case 'citationsContent':
      return blocksIn(fields, 'content', warn).map((part) => ({ ...part, citations: fields.citations }));
    case 'cachePoint':
      return [];
    default:
      return [{ type: kind }];
  }
}
