import { messageOf } from '@threadlog/log';
import { WHOLE_CONTEXT } from '../core/context/size';
import type { McpServers } from '../mcp/servers';
import { offersOf, withMcpTools } from '../mcp/tools';
import { missionTools } from '../tools/mission-tools';
import type { Model } from '../models/model';
import { argumentSchema } from '../tools/argument-schema';
import { localTool } from '../tools/local-tool';
import { memberTool } from '../tools/member-tool';
import type { Tool } from '../tools/tool';
import type { Agent, PricedModel } from './agents';
import { instructionsOf } from './instructions';
import type { AgentOptions } from './schema';

export interface Team {
  team: Record<string, AgentOptions>;
  mcpServers: McpServers;
}

export async function buildAgent(
  agentName: string,
  config: AgentOptions,
  models: [PricedModel, ...PricedModel[]],
  { team, mcpServers }: Team,
): Promise<Agent> {
  const [{ model }] = models;
  const { output: outputSchema } = config;
  const output =
    outputSchema && (await at(`agents.${agentName}.output`, () => argumentSchema(outputSchema, 'answer')));
  const servers = Object.entries(config.mcpServers).map(([name, options]) => ({
    name,
    serverFor: mcpServers.get(name, options),
    options,
  }));
  const limit = { messages: config.maxContextMessages ?? Infinity, characters: config.maxContextCharacters };
  const own = await ownTools(`agents.${agentName}`, config, model, team);
  return {
    ...config,
    model,
    models,
    instructions: instructionsOf(config.instructions, servers),
    output,
    // A script finds its place from the whole conversation.
    contextLimit: model.isScripted ? WHOLE_CONTEXT : limit,
    ownTools: own,
    tools: withMcpTools(own, servers),
    lacksMcpServer: async (context) => (await offersOf(servers, context)).includes(undefined),
  };
}

async function ownTools(path: string, config: AgentOptions, model: Model, team: Team['team']) {
  const own = new Map<string, Tool>();
  const add = (option: string, tool: Tool) => {
    if (own.has(tool.name))
      throw new Error(`${path}.${option}: "${tool.name}" is already the name of a tool or member`);
    own.set(tool.name, tool);
  };
  for (const [name, tool] of Object.entries(config.tools)) {
    add('tools', await at(`${path}.tools.${name}.parameters`, () => localTool(name, tool)));
  }
  for (const member of config.members) {
    if (!Object.hasOwn(team, member)) throw new Error(`${path}.members: there is no agent "${member}"`);
    add('members', memberTool(member, team[member]?.description));
  }
  if (config.missions) {
    const needsApproval = config.missions !== true && config.missions.approval;
    for (const tool of await missionTools(needsApproval)) add('missions', tool);
  }
  return new Map([...(model.tools ?? []).map((tool) => [tool.name, tool] as const), ...own]);
}

export async function at<T>(path: string, build: () => Promise<T>): Promise<T> {
  try {
    return await build();
  } catch (error) {
    throw new Error(`${path}: ${messageOf(error)}`, { cause: error });
  }
}
