import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { describeIssues } from '@threadlog/events';
import { messageOf } from '@threadlog/log';
import { buildAgents, configSchema, demoAgents } from '@threadlog/runtime';
import type { Agents } from '@threadlog/runtime';
import { definedVariables, setting, SettingError } from '@threadlog/service/environment';
import type { Environment } from '@threadlog/service/environment';
import { loadModule } from '@threadlog/service/load-module';

export const DEFAULT_FILES = ['threadlog.config.ts', 'threadlog.config.mjs'];

/** Undefined where there is no config module. */
export const configFileIn = (env: Environment) =>
  setting(env, 'THREADLOG_CONFIG') ?? DEFAULT_FILES.find((candidate) => existsSync(candidate));

/** The agents of the config module, or the demo agent where there is none. */
export function loadAgents(env: Environment): Promise<Agents> {
  const file = configFileIn(env);
  return file === undefined
    ? demoAgents(definedVariables(env))
    : loadAgentsFrom(file, 'THREADLOG_CONFIG', env);
}

/** `namedBy` is the setting or option that gave the file. */
export function problemWithPath(file: string, namedBy: string): string | undefined {
  if (existsSync(file)) return undefined;
  return `${namedBy} names ${resolve(file)}, which does not exist. Correct the path, or unset it.`;
}

export async function loadAgentsFrom(file: string, namedBy: string, env: Environment): Promise<Agents> {
  const problem = problemWithPath(file, namedBy);
  if (problem) throw new SettingError(problem);
  try {
    const { checked } = await loadModule(file, configSchema);
    return await buildAgents(checked, dirname(resolve(file)), definedVariables(env));
  } catch (error) {
    throw new SettingError(`Correct the config module ${file} (${namedBy}): ${messageOf(error)}`, {
      cause: error,
    });
  }
}

/** For a config that an app gives as an object. Paths in it are relative to the working directory. */
export async function agentsOf(config: unknown, env: Environment): Promise<Agents> {
  try {
    const { data, error } = configSchema.safeParse(config);
    if (error) throw new Error(describeIssues(error.issues, 'the whole'));
    return await buildAgents(data, resolve(), definedVariables(env));
  } catch (error) {
    throw new SettingError(`Correct the config: ${messageOf(error)}`, { cause: error });
  }
}
