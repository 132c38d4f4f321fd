import { BadRecord } from './bad-record';
import { jsonText } from './exact-json';
import { isNil, isFilled, isList, isObject, isPlainName, requiredString, type JsonObject } from './fields';

export type Warn = (warning: string) => void;

export function contentParts(content: unknown): JsonObject[] {
  if (isNil(content)) return [];
  return (isList(content) ? content : [content]).map((part) => {
    if (typeof part === 'string') return { type: 'text', text: part };
    if (isObject(part) && typeof part.type === 'string') return part;
    throw new BadRecord('Content must be a string, or a list of parts that each have a "type".');
  });
}

export function textOf(content: unknown, warn: Warn): string {
  return contentParts(content)
    .map((part) => partText(part, warn))
    .filter((text) => text !== '')
    .join('\n');
}

function partText(part: JsonObject, warn: Warn): string {
  switch (part.type) {
    case 'text':
    case 'input_text':
    case 'output_text':
      for (const key of ['annotations', 'citations']) {
        if (isFilled(part[key])) warn(`The "${key}" of a text part cannot be kept; its text is.`);
      }
      return requiredString(part, 'text');
    case 'refusal':
      return requiredString(part, 'refusal');
    default: {
      const kind = isPlainName(part.type) ? part.type : 'unknown';
      warn(`A part of type ${kind} cannot be kept; a marker stands in its place.`);
      return `[${kind} omitted]`;
    }
  }
}

/** Some recorders store a tool's structured output itself where the API has text. */
export function resultText(content: unknown, warn: Warn): string {
  const isText = isNil(content) || typeof content === 'string';
  return isText || (isList(content) && content.every(isResultPart))
    ? textOf(content, warn)
    : jsonText(content);
}

function isResultPart(part: unknown): boolean {
  const types = /^((in|out)put_)?(text|image|image_url|audio|file|document|search_result|tool_reference)$/;
  return isObject(part) && typeof part.type === 'string' && types.test(part.type);
}
