import type { LanguageModelV3StreamPart, LanguageModelV3Usage } from '@ai-sdk/provider';
import { NO_USAGE } from '@threadlog/events';
import type { Bill } from '../model';
import { reportedUsd } from './reported-cost';

/** Counts that the packages leave in the provider's own form. */
interface RawUsage {
  total_tokens?: number;
  prompt_tokens_details?: { cache_write_tokens?: number };
  cache_creation?: { ephemeral_1h_input_tokens?: number };
}

export function billOf({
  usage,
  providerMetadata,
}: Extract<LanguageModelV3StreamPart, { type: 'finish' }>): Bill {
  return { ...countsOf(usage), reportedUsd: reportedUsd(usage.raw ?? {}, providerMetadata) };
}

function countsOf({ inputTokens, outputTokens, raw }: LanguageModelV3Usage): Bill {
  if (inputTokens.total === undefined && outputTokens.total === undefined)
    return { usage: NO_USAGE, isUnreported: true };
  const given = (raw ?? {}) as RawUsage;
  const input_tokens = count(inputTokens.total);
  return {
    usage: {
      input_tokens,
      output_tokens: outputWithReasoning(input_tokens, outputTokens, given),
      cache_read_tokens: count(inputTokens.cacheRead),
      cache_write_tokens: count(inputTokens.cacheWrite ?? given.prompt_tokens_details?.cache_write_tokens),
    },
    hourCacheWriteTokens: count(given.cache_creation?.ephemeral_1h_input_tokens),
  };
}

/** Some servers leave reasoning out of their count of output, and bill it all the same. */
function outputWithReasoning(
  input: number,
  counts: LanguageModelV3Usage['outputTokens'],
  raw: RawUsage,
): number {
  const [output, reasoning] = [count(counts.total), count(counts.reasoning)];
  const cannotIncludeReasoning = reasoning > output;
  return Math.max(
    count(cannotIncludeReasoning ? output + reasoning : output),
    count(raw.total_tokens) - input,
  );
}

/** The log refuses any other number, and the step could then never be recorded. */
const count = (tokens = 0) =>
  Number.isSafeInteger(Math.round(tokens)) ? Math.max(0, Math.round(tokens)) : 0;
