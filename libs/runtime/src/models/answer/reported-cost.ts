// What a provider says that it charged. Only forms whose unit is known are read: a bare `cost` may be in any credits.
import type { SharedV3ProviderMetadata } from '@ai-sdk/provider';
import Big from 'big.js';
import { isObject } from '@threadlog/turn';

type Fields = Record<string, unknown>;

const USD_PER_XAI_TICK = '1e-10';

/** A decimal with no exponent. `usage` is in the provider's own form. */
export function reportedUsd(usage: Fields, metadata: SharedV3ProviderMetadata = {}): string | undefined {
  const usd =
    ofVercel(fieldsOf(metadata.gateway)) ??
    ofRouter(usage, 'openrouter' in metadata) ??
    ofPerplexity(fieldsOf(usage.cost)) ??
    amount(usage.cost_in_usd_ticks ?? metadata.xai?.costInUsdTicks)?.times(USD_PER_XAI_TICK) ??
    // DeepInfra's.
    amount(usage.estimated_cost);
  return usd?.toFixed();
}

/** With the user's own key (BYOK), the gateway charges nothing, and the model's maker charges its market price. */
function ofVercel({ cost, gatewayCost, marketCost }: Fields): Big | undefined {
  const charged = amount(gatewayCost ?? cost);
  return amount(cost)?.eq(0) ? charged?.plus(amount(marketCost) ?? 0) : charged;
}

/** OpenRouter's form, which Vercel's Chat Completions has too. With BYOK, `cost` is only the router's fee. */
function ofRouter(usage: Fields, isOpenRouter: boolean): Big | undefined {
  if (!isOpenRouter && typeof usage.is_byok !== 'boolean') return undefined;
  const cost = amount(usage.cost);
  if (usage.is_byok !== true) return cost;
  return amount(fieldsOf(usage.cost_details).upstream_inference_cost)?.plus(cost ?? 0);
}

function ofPerplexity({ total_cost, currency = 'USD' }: Fields): Big | undefined {
  return currency === 'USD' ? amount(total_cost) : undefined;
}

const fieldsOf = (value: unknown): Fields => (isObject(value) ? value : {});

function amount(given: unknown): Big | undefined {
  const isDecimal = typeof given === 'string' && /^\d{1,16}(\.\d{1,32})?$/.test(given);
  if (isDecimal) return Big(given);
  const number = typeof given === 'string' && /^[\d.]+e-\d+$/.test(given) ? Number(given) : given;
  return typeof number === 'number' && number >= 0 && Number.isFinite(number) ? Big(number) : undefined;
}
