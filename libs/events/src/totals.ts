import Big from 'big.js';
import type { Usage } from './envelope';

export interface Totals {
  usage: Usage;
  cost_usd: string | null;
}

export const NO_USAGE: Usage = {
  input_tokens: 0,
  output_tokens: 0,
  cache_read_tokens: 0,
  cache_write_tokens: 0,
};
export const NO_TOTALS: Totals = { usage: NO_USAGE, cost_usd: '0' };

/** The four counts alone, of anything that has them. */
export function usageIn({
  input_tokens,
  output_tokens,
  cache_read_tokens,
  cache_write_tokens,
}: Usage): Usage {
  return { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens };
}

/** The log refuses a larger number, so a thread whose provider reported one could never end. */
const addCounts = (a: number, b: number) => Math.min(a + b, Number.MAX_SAFE_INTEGER);

/** One unknown cost makes the sum unknown: a part must not pass for the whole. */
export function addTotals(a: Totals, b: Totals): Totals {
  return {
    usage: {
      input_tokens: addCounts(a.usage.input_tokens, b.usage.input_tokens),
      output_tokens: addCounts(a.usage.output_tokens, b.usage.output_tokens),
      cache_read_tokens: addCounts(a.usage.cache_read_tokens, b.usage.cache_read_tokens),
      cache_write_tokens: addCounts(a.usage.cache_write_tokens, b.usage.cache_write_tokens),
    },
    cost_usd: a.cost_usd === null || b.cost_usd === null ? null : Big(a.cost_usd).plus(b.cost_usd).toFixed(),
  };
}
