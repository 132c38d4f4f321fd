import { hash } from 'node:crypto';
import { mapValues, pick } from 'es-toolkit/object';
import { sortedJson } from '@threadlog/turn';
import type { CheckedModel } from '../models/options';
import type { Tool } from '../tools/tool';
import type { Agent } from './agents';
import type { CheckedConfig } from './schema';

/**
 * A hash of all in the config that a model is shown, and of the models. Keys and addresses are left out, so it is the
 * same in every environment. Of a function it has the source, and not what that calls.
 */
export function releaseOf({ agents }: CheckedConfig, built: ReadonlyMap<string, Agent>): string {
  const outline = mapValues(agents, (agent, name) => ({
    instructions: agent.instructions?.toString(),
    description: agent.description,
    output: built.get(name)?.output?.inputSchema,
    tools: [...(built.get(name)?.ownTools.values() ?? [])].map(outlineOfTool),
    mcpServers: mapValues(agent.mcpServers, (server) => pick(server, ['include', 'exclude', 'version'])),
    models: [agent.model, ...agent.fallbackModels].map(outlineOfModel),
  }));
  return hash('sha256', sortedJson(JSON.parse(JSON.stringify(outline)))).slice(0, 12);
}

const outlineOfTool = (tool: Tool) => pick(tool, ['name', 'description', 'inputSchema', 'version']);

function outlineOfModel(config: CheckedModel) {
  if (config.provider === 'built-in') return config.model.name;
  if (config.provider === 'recorded') return config.name;
  const names =
    'model' in config ? [config.model.provider, config.model.modelId] : [config.provider, config.name];
  return { names, ...pick(config, ['maxOutputTokens', 'temperature', 'providerOptions']) };
}
