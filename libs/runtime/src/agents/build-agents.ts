import type { PriceConfig } from '@threadlog/sdk';
import { McpServers } from '../mcp/servers';
import { KEY_VARIABLES } from '../models/create-model';
import { demoModel, demoTools } from '../models/demo';
import { HttpClient } from '../models/http-client';
import type { Variables } from '../models/http-client';
import type { RecordingFiles } from '../models/recorded';
import type { Model } from '../models/model';
import { Agents } from './agents';
import type { Agent } from './agents';
import { at, buildAgent } from './build-agent';
import { ChosenModel } from './chosen-model';
import { builtIn } from '../models/options';
import type { CheckedModel } from '../models/options';
import { pricedModel } from './priced-model';
import type { PricedModel } from './priced-model';
import { releaseOf } from './release';
import { agentOptions, engineOptions } from './schema';
import type { CheckedConfig, ChooseModel } from './schema';
import { configuredSecrets } from './secrets';

type Choice = PricedModel | ChosenModel;

const UNUSED_KEYS = Object.fromEntries(
  Object.values(KEY_VARIABLES).flatMap((names) => names.map((name) => [name, 'unused'])),
);

/**
 * Paths in the config are relative to `configDirectory`. With `standIn`, which gives the model for an agent, the
 * config's own models are checked all the same, but need no key.
 */
export async function buildAgents(
  config: CheckedConfig,
  configDirectory: string,
  variables: Variables,
  standIn?: (agent: string) => Model,
): Promise<Agents> {
  const { agents: team, ...settings } = config;
  const http = new HttpClient(variables);
  const surroundings = {
    configDirectory,
    variables: standIn ? UNUSED_KEYS : variables,
    http,
    recordings: new Map() as RecordingFiles,
  };
  const mcpServers = new McpServers(configDirectory, http.fetch);
  const choices = new Map<string, Choice[]>();
  const built = new Map<string, Agent>();
  for (const [name, agent] of Object.entries(team)) {
    const create = async (
      option: string,
      model: CheckedModel | ChooseModel,
      price?: PriceConfig,
    ): Promise<Choice> =>
      typeof model === 'function'
        ? new ChosenModel(model, surroundings, price)
        : at(`agents.${name}.${option}`, () => pricedModel(model, surroundings, price));
    const own = await create('model', agent.model, agent.price);
    const fallbacks = agent.fallbackModels.map((model, index) => create(`fallbackModels.${index}`, model));
    const models = [own, ...(await Promise.all(fallbacks))];
    choices.set(name, models);
    const used = standIn ? [await pricedModel(builtIn(standIn(name)), surroundings, agent.price)] : models;
    built.set(name, await buildAgent(name, agent, used, { team, mcpServers }));
  }
  checkBudgets(config, choices);
  const release = settings.release ?? releaseOf(config, built);
  return new Agents(
    built,
    { ...settings, release },
    { mcpServers, http },
    configuredSecrets(team, variables),
  );
}

/** Each agent that a budget covers needs a price. An agent's covers its members too, and a user's covers all. */
function checkBudgets(config: CheckedConfig, choices: ReadonlyMap<string, Choice[]>): void {
  const requirePrices = (budget: string, agent: string) => {
    for (const [index, choice] of choices.get(agent)?.entries() ?? []) {
      if (choice instanceof ChosenModel || choice.pricing) continue;
      const { model } = choice;
      const option = index === 0 ? 'price' : `fallbackModels.${index - 1}.price`;
      throw new Error(
        `${budget}: the price of the model "${model.name}" is unknown; set agents.${agent}.${option}`,
      );
    }
  };
  for (const [name, { budgetUsd }] of Object.entries(config.agents)) {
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
