import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Config } from '@threadlog/sdk';
import { definedVariables } from '@threadlog/service/environment';
import { importDefault } from '@threadlog/service/load-module';
import type { Agents } from '@threadlog/runtime';
import { buildAgents, configSchema } from '@threadlog/runtime';
import { checked } from './options';
import type { Script } from './script';

/** The config's agents, with the script as their model if there is one. */
export async function agentsToTest(given: Config | string | URL, script?: Script): Promise<Agents> {
  const { exported, directory } = await readConfig(given);
  const config = checked(configSchema, exported, 'config');
  return buildAgents(
    config,
    directory,
    definedVariables(process.env),
    script && ((agent) => script.modelOf(agent)),
  );
}

async function readConfig(given: Config | string | URL): Promise<{ exported: unknown; directory: string }> {
  if (typeof given !== 'string' && !(given instanceof URL)) return { exported: given, directory: '.' };
  const file = typeof given === 'string' ? resolve(given) : fileURLToPath(given);
  if (!existsSync(file)) throw new Error(`There is no config module at ${file}.`);
  return { exported: await importDefault(file), directory: dirname(file) };
}
