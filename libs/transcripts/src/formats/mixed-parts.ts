// OpenTelemetry, Gemini and Converse keep text, calls and results alike in a message's one list of parts.
import type { JsonObject } from '../fields';
import { Steps } from './steps';

export const textPart = (text: unknown): JsonObject => ({ type: 'text', text });

/** With no `isError`, the wording decides, as in OpenAI chat. */
export function resultPart(id: unknown, name: unknown, content: string, isError?: boolean): JsonObject {
  return { role: 'tool', tool_call_id: id, name, content, is_error: isError };
}

/** `image` for `image/png`. */
export function mediaPart(mediaType: unknown): JsonObject {
  const kind = typeof mediaType === 'string' ? /^(image|audio|video)\b/.exec(mediaType)?.[1] : undefined;
  return { type: kind ?? 'file' };
}

const isResult = (part: JsonObject) => part.role === 'tool';

/** `parts` are Anthropic's blocks, and results. `fields` go with the first message. */
export function messagesOfParts(role: unknown, fields: JsonObject, parts: JsonObject[]): JsonObject[] {
  if (role === 'assistant' || parts.some(({ type }) => type === 'tool_use')) {
    return stepsOf(parts).finish(fields);
  }
  const results = parts.filter(isResult);
  const content = parts.filter((part) => !isResult(part));
  const speaker = role === 'tool' && results.length > 0 ? 'user' : role;
  const spoken = content.length > 0 || results.length === 0 ? [{ role: speaker, content }] : [];
  const [first, ...others] = [...results, ...spoken];
  return [{ ...fields, ...first }, ...others];
}

function stepsOf(parts: JsonObject[]): Steps {
  const steps = new Steps();
  for (const part of parts) {
    if (isResult(part)) {
      steps.addResult(part);
      continue;
    }
    // The provider ran a tool within this message, and what follows was written with its result in hand.
    if (steps.hasResults) steps.endStep();
    steps.add(part);
  }
  return steps;
}
