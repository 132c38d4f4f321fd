import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { PriceConfig } from '@threadlog/sdk';
import { loadModule, messageOf, setting, SettingError } from '@threadlog/service';
import type { Environment } from '@threadlog/service';
import { McpServers } from '../mcp/servers';
import { createModel } from '../models/create-model';
import { demoModel, demoTools } from '../models/demo';
import type { Model } from '../models/model';
import { fixedPricing, listedPricing } from '../models/prices';
import { Agents } from './agents';
import type { Agent, PricedModel } from './agents';
import { at, buildAgent } from './build-agent';
import { builtIn } from './model-schema';
import type { CheckedModel } from './model-schema';
import { agentOptions, configSchema, engineOptions } from './schema';
import type { CheckedConfig } from './schema';
import { configuredSecrets } from './secrets';

export const DEFAULT_FILES = ['threadlog.config.ts', 'threadlog.config.mjs'];

/** Undefined where there is no config module. */
export const configFileIn = (env: Environment) =>
  setting(env, 'THREADLOG_CONFIG') ?? DEFAULT_FILES.find((candidate) => existsSync(candidate));

/** The agents of the config module, or the demo agent where there is none. */
export function loadAgents(env: Environment): Promise<Agents> {
  const file = configFileIn(env);
  return file === undefined ? demoAgents(env) : loadAgentsFrom(file, 'THREADLOG_CONFIG', env);
}

/** `namedBy` is the setting or option that gave the file. */
export async function loadAgentsFrom(file: string, namedBy: string, env: Environment): Promise<Agents> {
  if (!existsSync(file))
    throw new SettingError(
      `${namedBy} names ${resolve(file)}, which does not exist. Correct the path, or unset it.`,
    );
  try {
    const { checked } = await loadModule(file, configSchema);
    return await buildAgents(checked, dirname(resolve(file)), env);
  } catch (error) {
    throw new SettingError(`Correct the config module ${file} (${namedBy}): ${messageOf(error)}`, {
      cause: error,
    });
  }
}

export async function buildAgents(
  { agents: team, ...settings }: CheckedConfig,
  directory: string,
  env: Environment,
): Promise<Agents> {
  const mcpServers = new McpServers(directory);
  const built = new Map<string, Agent>();
  for (const [name, config] of Object.entries(team)) {
    const create = (option: string, model: CheckedModel, price?: PriceConfig) =>
      at(`agents.${name}.${option}`, async () =>
        withPricing(await createModel(model, directory, env), model, price),
      );
    const own = await create('model', config.model, config.price);
    const fallbacks = config.fallbackModels.map((model, index) => create(`fallbackModels.${index}`, model));
    built.set(
      name,
      await buildAgent(name, config, [own, ...(await Promise.all(fallbacks))], { team, mcpServers }),
    );
  }
  checkBudgets({ ...settings, agents: team }, built);
  return new Agents(built, settings, mcpServers, configuredSecrets(team, env));
}

function withPricing(model: Model, config: CheckedModel, agentsPrice?: PriceConfig): PricedModel {
  const price = agentsPrice ?? ('price' in config ? config.price : undefined);
  if (price) return { model, pricing: fixedPricing(price) };
  if (model.isScripted) return { model, pricing: () => '0' };
  return { model, pricing: listedPricing(model, 'baseURL' in config ? config.baseURL : undefined) };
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

function demoAgents(env: Environment): Promise<Agents> {
  const agent = { ...agentOptions.parse({ tools: demoTools }), model: builtIn(demoModel) };
  return buildAgents({ ...engineOptions.parse({}), agents: { default: agent } }, '.', env);
}
