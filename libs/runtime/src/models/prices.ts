import type { ModelPrice, PriceCalculationResult, PriceOptions } from '@pydantic/genai-prices';
import Big from 'big.js';
import type { PriceConfig } from '@threadlog/sdk';
import { lazy } from './lazy';
import type { Bill, Model } from './model';

/** USD as a decimal, or null where it cannot be known. */
export type Pricing = (bill: Bill) => string | null;

export function fixedPricing({ input, output, cacheRead, cacheWrite }: PriceConfig): Pricing {
  const prices = {
    input_mtok: input,
    output_mtok: output,
    cache_read_mtok: cacheRead,
    cache_write_mtok: cacheWrite,
  };
  return (bill) => costOf(prices, bill);
}

/** A provider knows its discounts and fees, and which of its sellers answered. The list is for when it does not say. */
export function reportedOr(listed: Pricing): Pricing {
  return (bill) => bill.reportedUsd ?? listed(bill);
}

/** From the list that ships with the package: nothing is fetched. Undefined for a model that is not on it. */
export function listedPricing({ provider, name }: Model, baseURL?: string): Pricing | undefined {
  const { calcPrice } = lazy('@pydantic/genai-prices');
  const seller: PriceOptions =
    provider === 'openai-compatible' ? { providerApiUrl: baseURL } : { providerId: provider };
  const listed = calcPrice({}, name, seller) ?? makersPrice(name);
  if (!listed) return undefined;
  if (!Array.isArray(listed.model.prices)) return (bill) => costOf(listed.model_price, bill);

  // This model's price depends on the date or the time of day.
  const options = { providerId: listed.provider.id };
  let current = { minute: 0, prices: listed.model_price };
  return (bill) => {
    const minute = Math.floor(Date.now() / 60_000);
    if (minute !== current.minute)
      current = { minute, prices: (calcPrice({}, name, options) ?? listed).model_price };
    return costOf(current.prices, bill);
  };
}

const MAKERS_OF_CLOSED_MODELS = ['openai', 'anthropic', 'google', 'x-ai'];
const THEIR_OPEN_MODELS = /gpt-oss|gemma/i;

/** Only its maker runs a closed model, so any other address is a proxy. An open one may run anywhere, at any price. */
function makersPrice(name: string): PriceCalculationResult {
  const listed = lazy('@pydantic/genai-prices').calcPrice({}, name);
  const isClosed =
    MAKERS_OF_CLOSED_MODELS.includes(listed?.provider.id ?? '') && !THEIR_OPEN_MODELS.test(name);
  return isClosed ? listed : null;
}

/** The list's own sum is a float, so only its rates are used. */
function costOf(prices: ModelPrice, { usage, isUnreported, hourCacheWriteTokens = 0 }: Bill): string | null {
  if (isUnreported) return Object.values(prices).every((price) => !price) ? '0' : null;
  const rate = (key: string) => {
    const price = prices[key];
    if (typeof price !== 'object') return price;
    return price.tiers.findLast(({ start }) => usage.input_tokens > start)?.price ?? price.base;
  };
  const input = rate('input_mtok') ?? 0;
  const write = rate('cache_write_mtok') ?? input;
  const hourWrites = Math.min(hourCacheWriteTokens, usage.cache_write_tokens);
  const items: [tokens: number, perMillion: number][] = [
    [Math.max(0, usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens), input],
    [usage.cache_read_tokens, rate('cache_read_mtok') ?? input],
    [usage.cache_write_tokens - hourWrites, write],
    [hourWrites, rate('cache_write_1h_mtok') ?? write],
    [usage.output_tokens, rate('output_mtok') ?? 0],
  ];
  return items
    .filter(([tokens]) => tokens > 0)
    .reduce((sum, [tokens, perMillion]) => sum.plus(Big(perMillion).times(tokens)), Big(0))
    .times('1e-6')
    .toFixed();
}
