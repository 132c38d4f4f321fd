import type { LanguageModelV3GenerateResult, LanguageModelV3StreamPart } from '@ai-sdk/provider';

/** An answer that was not streamed, as the parts of one that was. */
export function* partsOf({
  content,
  response,
  ...ending
}: LanguageModelV3GenerateResult): Generator<LanguageModelV3StreamPart> {
  const { choices } = (response?.body ?? {}) as { choices?: { message?: unknown }[] };
  if (choices) yield { type: 'raw', rawValue: { choices: [{ delta: choices[0]?.message }] } };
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
  // A whole answer needs no finish reason to show that it is whole.
  const { unified, raw } = ending.finishReason;
  yield { type: 'finish', usage: ending.usage, finishReason: { unified, raw: raw ?? unified } };
}
