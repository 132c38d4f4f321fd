import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { createJiti } from 'jiti';
import type { z } from 'zod';
import { messageOf, setting, SettingError } from '@threadlog/service';
import type { Environment } from '@threadlog/service';
import { WHOLE_CONTEXT } from '../core/context';
import { demoModel, demoTools } from '../models/demo';
import { createModel } from '../models/create-model';
import type { Model } from '../models/model';
import { withOutputInstructions } from '../models/structured-output';
import { argumentSchema } from '../tools/argument-schema';
import { localTool } from '../tools/local-tool';
import { memberTool } from '../tools/member-tool';
import { Agents } from './agents';
import type { Agent } from './agents';
import { agentOptions, configSchema, engineOptions } from './schema';
import type { AgentOptions, CheckedConfig } from './schema';

const DEFAULT_FILES = ['threadlog.config.ts', 'threadlog.config.mjs'];

/** The agents of the config module, or the demo agent where there is none. */
export async function loadAgents(env: Environment): Promise<Agents> {
  const named = setting(env, 'THREADLOG_CONFIG');
  const file = named ?? DEFAULT_FILES.find((candidate) => existsSync(candidate));
  if (file === undefined) return demoAgents();
  if (!existsSync(file)) {
    throw new SettingError(
      `THREADLOG_CONFIG names ${resolve(file)}, which does not exist. Correct the path, or unset it.`,
    );
  }
  try {
    const exported = await createJiti(__filename, { fsCache: false }).import(resolve(file), {
      default: true,
    });
    const checked = configSchema.safeParse(exported);
    if (!checked.success) throw new Error(checked.error.issues.map(describeIssue).join('; '));
    return await buildAgents(checked.data, dirname(resolve(file)));
  } catch (error) {
    throw new SettingError(`Correct the config module ${file} (THREADLOG_CONFIG): ${messageOf(error)}`, {
      cause: error,
    });
  }
}

function describeIssue(issue: z.core.$ZodIssue): string {
  const message = issue.code === 'invalid_key' ? issue.issues[0]?.message : issue.message;
  return `${issue.path.join('.') || 'its default export'}: ${message}`;
}

async function buildAgents({ agents, ...settings }: CheckedConfig, directory: string): Promise<Agents> {
  const built = new Map<string, Agent>();
  for (const [name, config] of Object.entries(agents)) {
    const model = await at(`agents.${name}.model`, () => createModel(config.model, directory));
    built.set(name, await buildAgent(name, config, model, agents));
  }
  return new Agents(built, settings, false);
}

async function demoAgents(): Promise<Agents> {
  const agent = await buildAgent('default', agentOptions.parse({ tools: demoTools }), demoModel, {});
  return new Agents(new Map([['default', agent]]), engineOptions.parse({}), true);
}

async function buildAgent(
  name: string,
  config: AgentOptions,
  model: Model,
  team: Record<string, AgentOptions>,
): Promise<Agent> {
  const tools = new Map(model.tools?.map((tool) => [tool.name, tool]));
  for (const [toolName, tool] of Object.entries(config.tools)) {
    tools.set(
      toolName,
      await at(`agents.${name}.tools.${toolName}.parameters`, () => localTool(toolName, tool)),
    );
  }
  for (const member of config.members) {
    if (!Object.hasOwn(team, member))
      throw new Error(`agents.${name}.members: there is no agent "${member}"`);
    if (Object.hasOwn(config.tools, member))
      throw new Error(`agents.${name}.members: "${member}" is also the name of a tool; rename one of them`);
    tools.set(member, memberTool(member, team[member]?.description));
  }
  const { maxSteps, maxParallel, skipHistory, modelTimeoutMs: timeoutMs, output: outputSchema } = config;
  const output =
    outputSchema && (await at(`agents.${name}.output`, () => argumentSchema(outputSchema, 'answer')));
  const instructions = output ? withOutputInstructions(config.instructions, output) : config.instructions;
  // A recording finds its place from the whole conversation.
  const contextLimit =
    model.provider === 'recorded'
      ? WHOLE_CONTEXT
      : { messages: config.maxContextMessages ?? Infinity, characters: config.maxContextCharacters };
  return {
    model,
    instructions,
    output,
    skipHistory,
    contextLimit,
    maxSteps,
    maxParallel,
    timeoutMs,
    tools: () => Promise.resolve(tools),
  };
}

async function at<T>(path: string, build: () => Promise<T>): Promise<T> {
  try {
    return await build();
  } catch (error) {
    throw new Error(`${path}: ${messageOf(error)}`, { cause: error });
  }
}
