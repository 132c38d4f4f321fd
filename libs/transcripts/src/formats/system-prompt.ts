import { textOf, type Warn } from '../content';
import { isList, isNil, isObject, type JsonObject } from '../fields';
import { converse, isConverseBlock } from './converse';
import type { Format } from './format';
import { gemini } from './gemini';
import { isOtelPart, otelMessage } from './otel-message';

/** A system prompt that is given beside the messages: text, parts of any form, or a message that holds them. */
export function systemText(system: unknown, warn: Warn): string {
  const parts = (isList(system) ? system : [system]).flatMap((part): unknown[] => {
    if (!isObject(part)) return isNil(part) ? [] : [part];
    if ('parts' in part) return [systemText(part.parts, warn)];
    const message = { role: 'system', parts: [part], content: [part] };
    const rewritten = formatOfPart(part)?.rewrite(message, warn);
    return rewritten ? rewritten.map(({ content }) => textOf(content, warn)) : [part];
  });
  return textOf(parts, warn);
}

function formatOfPart(part: JsonObject): Format | undefined {
  if (isOtelPart(part)) return otelMessage;
  if (gemini.recognises({ parts: [part] })) return gemini;
  return isConverseBlock(part) ? converse : undefined;
}
