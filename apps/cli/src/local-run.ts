import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setting } from '@threadlog/settings';
import type { Environment } from '@threadlog/settings';

// `up` leaves its addresses in the data directory, so that other commands in the same folder need no settings.

const RUN_FILE = 'running.json';

export function dataDir(env: Environment): string {
  return resolve(setting(env, 'THREADLOG_DATA_DIR') ?? '.threadlog');
}

function writePrivate(env: Environment, name: string, text: string): string {
  mkdirSync(dataDir(env), { recursive: true });
  const file = join(dataDir(env), name);
  writeFileSync(file, text, { mode: 0o600 });
  return file;
}

/** Made once, so that it survives a restart as the data does. */
export function localToken(env: Environment): string {
  const file = join(dataDir(env), 'token');
  if (!existsSync(file)) writePrivate(env, 'token', randomBytes(24).toString('hex'));
  return readFileSync(file, 'utf8').trim();
}

/** Returns the function that withdraws them. */
export function announceRun(env: Environment, settings: Environment): () => void {
  const file = writePrivate(env, RUN_FILE, JSON.stringify(settings));
  return () => rmSync(file, { force: true });
}

/** `env`, with the local run's values for `names`, unless the first of them points somewhere else. */
export function withLocalRun(env: Environment, names: [string, ...string[]]): Environment {
  const file = join(dataDir(env), RUN_FILE);
  if (!existsSync(file)) return env;
  const run = JSON.parse(readFileSync(file, 'utf8')) as Environment;
  if ((setting(env, names[0]) ?? run[names[0]]) !== run[names[0]]) return env;
  return { ...env, ...Object.fromEntries(names.map((name) => [name, setting(env, name) ?? run[name]])) };
}
