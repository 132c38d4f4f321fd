import type { PriceConfig } from '@threadlog/sdk';
import { McpServers } from '../mcp/servers';
import { createModel, endpointOf } from '../models/create-model';
import { demoModel, demoTools } from '../models/demo';
import { HttpClient } from '../models/http-client';
import type { Variables } from '../models/http-client';
import type { RecordingFiles } from '../models/recorded';
import type { Model } from '../models/model';
import { fixedPricing, listedPricing, reportedOr } from '../models/prices';
import { Agents } from './agents';
import type { Agent, PricedModel } from './agents';
import { at, buildAgent } from './build-agent';
import { builtIn } from '../models/options';
import type { CheckedModel } from '../models/options';
import { releaseOf } from './release';
import { agentOptions, engineOptions } from './schema';
import type { CheckedConfig } from './schema';
import { configuredSecrets } from './secrets';

/** Paths in the config are relative to `configDirectory`. */
export async function buildAgents(
  { agents: team, ...settings }: CheckedConfig,
  configDirectory: string,
  variables: Variables,
): Promise<Agents> {
  const http = new HttpClient(variables);
  const surroundings = { configDirectory, variables, http, recordings: new Map() as RecordingFiles };
  const mcpServers = new McpServers(configDirectory, http.fetch);
  const built = new Map<string, Agent>();
  for (const [name, config] of Object.entries(team)) {
    const create = (option: string, model: CheckedModel, price?: PriceConfig) =>
      at(`agents.${name}.${option}`, async () => ({
        ...withPricing(await createModel(model, surroundings), model, price),
        endpoint: endpointOf(model, variables),
      }));
    const own = await create('model', config.model, config.price);
    const fallbacks = config.fallbackModels.map((model, index) => create(`fallbackModels.${index}`, model));
    built.set(
      name,
      await buildAgent(name, config, [own, ...(await Promise.all(fallbacks))], { team, mcpServers }),
    );
  }
  checkBudgets({ ...settings, agents: team }, built);
  const release = settings.release ?? releaseOf({ ...settings, agents: team }, built);
  return new Agents(
    built,
    { ...settings, release },
    { mcpServers, http },
    configuredSecrets(team, variables),
  );
}

function withPricing(
  model: Model,
  config: CheckedModel,
  agentsPrice?: PriceConfig,
): Omit<PricedModel, 'endpoint'> {
  const price = agentsPrice ?? ('price' in config ? config.price : undefined);
  if (price) return { model, pricing: fixedPricing(price) };
  if (model.isScripted) return { model, pricing: () => '0' };
  const listed = listedPricing(model, 'baseURL' in config ? config.baseURL : undefined);
  return { model, pricing: listed && reportedOr(listed) };
}

/** Each agent that a budget covers needs a price. An agent's covers its members too, and a user's covers all. */
function checkBudgets(config: CheckedConfig, built: ReadonlyMap<string, Agent>): void {
  const requirePrices = (budget: string, agent: string) => {
    for (const [index, { model, pricing }] of built.get(agent)?.models.entries() ?? []) {
      if (pricing) continue;
      const option = index === 0 ? 'price' : `fallbackModels.${index - 1}.price`;
      throw new Error(
        `${budget}: the price of the model "${model.name}" is unknown; set agents.${agent}.${option}`,
      );
    }
  };
  for (const [name, { budgetUsd }] of built) {
    if (config.userBudget) requirePrices('userBudget', name);
    const reached = new Set(budgetUsd === undefined ? [] : [name]);
    for (const agent of reached) {
      requirePrices(`agents.${name}.budgetUsd`, agent);
      for (const member of config.agents[agent]?.members ?? []) reached.add(member);
    }
  }
}

/** The offline agent that runs where there is no config. */
export function demoAgents(variables: Variables): Promise<Agents> {
  const agent = { ...agentOptions.parse({ tools: demoTools() }), model: builtIn(demoModel) };
  return buildAgents({ ...engineOptions.parse({}), agents: { default: agent } }, '.', variables);
}
