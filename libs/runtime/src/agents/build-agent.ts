import { HUMAN } from '@threadlog/events';
import { messageOf } from '@threadlog/log';
import type { Identity } from '@threadlog/sdk';
import { WHOLE_CONTEXT } from '../core/context/size';
import type { McpServers } from '../mcp/servers';
import { offersOf, withMcpTools } from '../mcp/tools';
import { missionTools } from '../tools/mission-tools';
import type { Model } from '../models/model';
import { argumentSchema } from '../tools/argument-schema';
import { handoffTool } from '../tools/handoff-tool';
import { localTool } from '../tools/local-tool';
import { memberTool } from '../tools/member-tool';
import { memoryTools } from '../tools/memory-tools';
import type { Tool } from '../tools/tool';
import { isOpenTo } from './access';
import type { Agent } from './agents';
import { ChosenModel } from './chosen-model';
import { instructionsOf } from './instructions';
import type { PricedModel } from './priced-model';
import type { AgentOptions } from './schema';

export interface Team {
  team: Record<string, AgentOptions>;
  mcpServers: McpServers;
}

export async function buildAgent(
  agentName: string,
  config: AgentOptions,
  choices: (PricedModel | ChosenModel)[],
  { team, mcpServers }: Team,
): Promise<Agent> {
  const models = choices.map((choice) => (choice instanceof ChosenModel ? undefined : choice));
  const chosen = choices.filter((choice) => choice instanceof ChosenModel);
  const model = models[0]?.model;
  const { output: outputSchema } = config;
  const output =
    outputSchema && (await at(`agents.${agentName}.output`, () => argumentSchema(outputSchema, 'answer')));
  const servers = Object.entries(config.mcpServers).map(([name, options]) => ({
    name,
    serverFor: mcpServers.get(name, options),
    options,
  }));
  const limit = { messages: config.maxContextMessages ?? Infinity, characters: config.maxContextCharacters };
  const own = await ownTools(agentName, config, model, team);
  return {
    ...config,
    model,
    models,
    modelsFor: (context) =>
      Promise.all(
        choices.map(async (choice) => (choice instanceof ChosenModel ? choice.modelFor(context) : choice)),
      ),
    secretsFor: async (context) =>
      (await Promise.all(chosen.map((choice) => choice.secretsFor(context)))).flat(),
    instructions: instructionsOf(config.instructions, servers),
    output,
    // A script finds its place from the whole conversation.
    contextLimit: model?.isScripted ? WHOLE_CONTEXT : limit,
    ownTools: own,
    tools: withMcpTools(own, servers),
    lacksMcpServer: async (context) => (await offersOf(servers, context)).includes(undefined),
  };
}

async function ownTools(
  agentName: string,
  config: AgentOptions,
  model: Model | undefined,
  team: Team['team'],
) {
  const path = `agents.${agentName}`;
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
  for (const to of config.handoffs) {
    if (to === agentName) throw new Error(`${path}.handoffs: an agent cannot hand over to itself`);
    add('handoffs', toolToHandOver(`${path}.handoffs`, to, team));
  }
  if (config.missions) {
    const needsApproval = config.missions !== true && config.missions.approval;
    for (const tool of await missionTools(needsApproval)) add('missions', tool);
  }
  if (config.memory) for (const tool of await memoryTools()) add('memory', tool);
  return new Map([...(model?.tools ?? []).map((tool) => [tool.name, tool] as const), ...own]);
}

function toolToHandOver(path: string, to: string, team: Team['team']): Tool {
  const target = Object.hasOwn(team, to) ? team[to] : undefined;
  if (to === HUMAN) {
    if (target) throw new Error(`${path}: "${HUMAN}" stands for a person, so give that agent another name`);
    return handoffTool({ to, isOpenTo: () => Promise.resolve(true) });
  }
  if (!target) throw new Error(`${path}: there is no agent "${to}"`);
  const admits = (identity: Identity) => isOpenTo(identity, to, target.access).catch(() => false);
  return handoffTool({ to, isOpenTo: admits }, target.description);
}

export async function at<T>(path: string, build: () => Promise<T>): Promise<T> {
  try {
    return await build();
  } catch (error) {
    throw new Error(`${path}: ${messageOf(error)}`, { cause: error });
  }
}
