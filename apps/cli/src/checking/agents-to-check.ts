import { dirname, resolve } from 'node:path';
import { mapValues } from 'es-toolkit/object';
import { problemWithPath } from '@threadlog-apps/engine/load-agents';
import { messageOf } from '@threadlog/log';
import { buildAgents, builtIn, configWithoutModels } from '@threadlog/runtime';
import type { Agents } from '@threadlog/runtime';
import { definedVariables } from '@threadlog/service/environment';
import { loadModule } from '@threadlog/service/load-module';

const NO_MODEL = builtIn({
  provider: 'none',
  name: 'none',
  isScripted: true,
  complete: () => Promise.reject(new Error('A check calls no model.')),
});

/** The config's agents without their models, since a deploy pipeline may have no keys. */
export async function agentsToCheck(file: string): Promise<Agents> {
  const problem = problemWithPath(file, '--config');
  if (problem) throw new Error(problem);
  try {
    const { checked } = await loadModule(file, configWithoutModels);
    const agents = mapValues(checked.agents, (agent) => ({ ...agent, model: NO_MODEL, fallbackModels: [] }));
    return await buildAgents({ ...checked, agents }, dirname(resolve(file)), definedVariables(process.env));
  } catch (cause) {
    throw new Error(`Correct the config module ${file} (--config): ${messageOf(cause)}`, { cause });
  }
}
