import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setting } from '@threadlog/service/environment';
import type { Environment } from '@threadlog/service/environment';

// `up` leaves its addresses in the data directory, so that other commands in the same folder need no settings.

export const RUN_FILE = 'running.json';

export function dataDir(env: Environment): string {
  return resolve(setting(env, 'THREADLOG_DATA_DIR') ?? '.threadlog');
}

/** `env`, with the local run's values for `names`, unless the first of them points somewhere else. */
export function withLocalRun(env: Environment, names: [string, ...string[]]): Environment {
  const file = join(dataDir(env), RUN_FILE);
  if (!existsSync(file)) return env;
  const run = JSON.parse(readFileSync(file, 'utf8')) as Environment;
  const givenAddress = setting(env, names[0]);
  const pointsElsewhere = givenAddress !== undefined && givenAddress !== run[names[0]];
  if (pointsElsewhere) return env;
  return { ...env, ...Object.fromEntries(names.map((name) => [name, setting(env, name) ?? run[name]])) };
}
