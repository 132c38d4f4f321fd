import { dirname, resolve } from 'node:path';
import { problemWithPath } from '@threadlog-apps/engine/load-agents';
import { messageOf } from '@threadlog/log';
import { buildAgents, configSchema } from '@threadlog/runtime';
import type { Agents, Model } from '@threadlog/runtime';
import { definedVariables } from '@threadlog/service/environment';
import { loadModule } from '@threadlog/service/load-module';

const NO_MODEL: Model = {
  provider: 'none',
  name: 'none',
  isScripted: true,
  complete: () => Promise.reject(new Error('A check calls no model.')),
};

/** Its models need no keys, since a deploy pipeline may have none. */
export async function agentsToCheck(file: string): Promise<Agents> {
  const problem = problemWithPath(file, '--config');
  if (problem) throw new Error(problem);
  try {
    const { checked } = await loadModule(file, configSchema);
    return await buildAgents(checked, dirname(resolve(file)), definedVariables(process.env), () => NO_MODEL);
  } catch (cause) {
    throw new Error(`Correct the config module ${file} (--config): ${messageOf(cause)}`, { cause });
  }
}
