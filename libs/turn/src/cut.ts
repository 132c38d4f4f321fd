/** Why an answer is not whole. */
export type Cut = 'length' | 'content-filter';

/** Recorded and imported steps have their provider's own word for it. */
export function cutOf(finishReason: string | null | undefined): Cut | undefined {
  if (/^(length|max_tokens|max_output_tokens)$/i.test(finishReason ?? '')) return 'length';
  return /^(content[-_]filter|refusal|safety)$/i.test(finishReason ?? '') ? 'content-filter' : undefined;
}

/** For a person or a model who reads such an answer. */
export const CUT_NOTES: Record<Cut, string> = {
  length: 'This answer was cut off by the limit of tokens.',
  'content-filter': "This answer was cut off by the provider's content filter.",
};
