import { TypeValidationError } from '@ai-sdk/provider';
import { z } from 'zod';
import { isObject } from '@threadlog/turn';

const text = z.string().nullish();
const count = z.number().nullish();

const callPiece = z.object({
  index: count,
  id: text,
  function: z.object({ name: text, arguments: text }),
  extra_content: z.object({ google: z.object({ thought_signature: text }).nullish() }).nullish(),
});

const delta = z.object({
  /** Mistral's is a list of `text` and `thinking` blocks. */
  content: z.union([z.string(), z.array(z.unknown())]).nullish(),
  refusal: z.unknown().optional(),
  reasoning_content: text,
  reasoning: text,
  tool_calls: z.array(callPiece).nullish(),
});

const chunk = z.compile(
  z.object({
    choices: z.array(z.object({ delta: delta.nullish(), finish_reason: text })),
    usage: z
      .looseObject({
        prompt_tokens: count,
        completion_tokens: count,
        prompt_tokens_details: z.looseObject({ cached_tokens: count }).nullish(),
        completion_tokens_details: z.looseObject({ reasoning_tokens: count }).nullish(),
      })
      .nullish(),
  }),
);

export type CallPiece = z.infer<typeof callPiece>;
export type Chunk = z.infer<typeof chunk>;

/** It throws an error that the server reports in mid-stream, as `toModelError` reads it. */
export function checkChunk(value: unknown): Chunk {
  const reported = isObject(value) && value.error;
  // eslint-disable-next-line @typescript-eslint/only-throw-error -- its fields say whether to try again
  if (isObject(reported) && typeof reported.message === 'string') throw reported;
  const { data, error } = chunk.safeParse(value);
  if (reported || !data) throw new TypeValidationError({ value, cause: error });
  return data;
}
