import type { PriceConfig } from '@threadlog/sdk';
import { createModel, endpointOf } from '../models/create-model';
import type { ModelSurroundings } from '../models/create-model';
import type { Model } from '../models/model';
import type { CheckedModel } from '../models/options';
import { fixedPricing, listedPricing, reportedOr } from '../models/prices';
import type { Pricing } from '../models/prices';

export interface PricedModel {
  model: Model;
  /** Absent where the model's price is unknown. */
  pricing?: Pricing;
  /** Equal for the same model at the same address with the same key, whichever agents use it. */
  endpoint: object | string;
}

export async function pricedModel(
  config: CheckedModel,
  surroundings: ModelSurroundings,
  agentsPrice?: PriceConfig,
): Promise<PricedModel> {
  const model = await createModel(config, surroundings);
  const endpoint = endpointOf(config, surroundings.variables);
  return { model, pricing: pricingOf(model, config, agentsPrice), endpoint };
}

function pricingOf(model: Model, config: CheckedModel, agentsPrice?: PriceConfig): Pricing | undefined {
  const price = agentsPrice ?? ('price' in config ? config.price : undefined);
  if (price) return fixedPricing(price);
  if (model.isScripted) return () => '0';
  const listed = listedPricing(model, 'baseURL' in config ? config.baseURL : undefined);
  return listed && reportedOr(listed);
}
