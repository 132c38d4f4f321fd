import type { LanguageModelV3GenerateResult, LanguageModelV3StreamPart } from '@ai-sdk/provider';

/** Of Chat Completions or of Responses. */
interface Body {
  choices?: { message?: unknown }[];
  object?: unknown;
  status?: unknown;
}

/** An answer that was not streamed, as the parts of one that was. */
export function* partsOf({
  content,
  response,
  ...ending
}: LanguageModelV3GenerateResult): Generator<LanguageModelV3StreamPart> {
  const { choices, object, status } = (response?.body ?? {}) as Body;
  if (choices) yield { type: 'raw', rawValue: { choices: [{ ...choices[0], delta: choices[0]?.message }] } };
  if (object === 'response') yield { type: 'raw', rawValue: { response: { status } } };
  for (const [index, part] of content.entries()) {
    if (part.type !== 'text' && part.type !== 'reasoning') {
      yield part;
      continue;
    }
    const id = String(index);
    yield { type: `${part.type}-start`, id };
    yield { type: `${part.type}-delta`, id, delta: part.text, providerMetadata: part.providerMetadata };
    yield { type: `${part.type}-end`, id };
  }
  const { usage, finishReason, providerMetadata } = ending;
  yield { type: 'finish', usage, finishReason, providerMetadata };
}
