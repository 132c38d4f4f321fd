import { hash } from 'node:crypto';
import { omit } from 'es-toolkit/object';
import { LRUCache } from 'lru-cache';
import { describeIssues } from '@threadlog/events';
import { logText } from '@threadlog/log';
import type { PriceConfig, ThreadContext } from '@threadlog/sdk';
import type { ModelSurroundings } from '../models/create-model';
import { modelSchema } from '../models/options';
import type { CheckedModel } from '../models/options';
import { pricedModel } from './priced-model';
import type { PricedModel } from './priced-model';
import type { ChooseModel } from './schema';
import { secretsOfModel } from './secrets';

export class ModelChoiceError extends Error {
  constructor(cause: unknown) {
    super(`The agent's model could not be chosen: ${logText(cause)}`, { cause });
  }
}

/** A model that a function of the config gives for each user. Its key is held only in memory. */
export class ChosenModel {
  /** A model remembers what its server has taught it. */
  private readonly built = new LRUCache<object | string, { settings: string; priced: PricedModel }>({
    max: 1000,
  });
  /** By conversation, those of its last choice. */
  private readonly secrets = new LRUCache<string, string[]>({ max: 10_000 });

  constructor(
    private readonly choose: ChooseModel,
    private readonly surroundings: ModelSurroundings,
    /** The agent's, for a model that names none. */
    private readonly price?: PriceConfig,
  ) {}

  async modelFor(context: ThreadContext): Promise<PricedModel> {
    try {
      const { data: config, error } = modelSchema.safeParse(await this.choose(structuredClone(context)));
      if (error) throw new Error(describeIssues(error.issues, 'what its function returned'));
      checkKey(config);
      this.secrets.set(context.conversationId, secretsOfModel(config));
      return await this.build(config, context);
    } catch (error) {
      throw new ModelChoiceError(error);
    }
  }

  async secretsFor(context: ThreadContext): Promise<string[]> {
    if (!this.secrets.has(context.conversationId)) await this.modelFor(context).catch(() => {});
    return this.secrets.get(context.conversationId) ?? [];
  }

  private async build(config: CheckedModel, { tenant, userId }: ThreadContext): Promise<PricedModel> {
    const object = config.provider === 'ai-sdk' ? config.model : undefined;
    const settings = hash(
      'sha256',
      JSON.stringify(object ? omit(config as { model: unknown }, ['model']) : config),
    );
    const known = this.built.get(object ?? settings);
    const price = 'price' in config && config.price ? undefined : this.price;
    const priced =
      known?.settings === settings ? known.priced : await pricedModel(config, this.surroundings, price);
    this.built.set(object ?? settings, { settings, priced });
    // A function may make a new object each time, and its key cannot be seen.
    const endpoint = object && JSON.stringify([object.provider, object.modelId, tenant ?? userId]);
    return endpoint ? { ...priced, endpoint } : priced;
  }
}

/** The engine's own key must neither pay for a user whose key is missing, nor go to a server of their choice. */
function checkKey(config: CheckedModel): void {
  if (!['anthropic', 'openai', 'google'].includes(config.provider) || !('name' in config)) return;
  const { apiKey, baseURL } = config as { apiKey?: string; baseURL?: string };
  if (!apiKey && ('apiKey' in config || baseURL !== undefined))
    throw new Error('its function gave no apiKey.');
}
