import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { keepFromOthers, writePrivateFile } from './local-servers';
import type { Environment } from '@threadlog/service/environment';
import { dataDir, RUN_FILE } from './local-run';

// What `up` writes in the data directory, beside its servers' folders.

const TOKEN_FILE = 'token';
const OUR_ENTRIES = [TOKEN_FILE, RUN_FILE, 'nats', 'postgres'];

/** THREADLOG_DATA_DIR may name a folder that has other uses, such as /tmp. That one keeps its mode. */
export function prepareDataDir(env: Environment): void {
  const dir = dataDir(env);
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  const isOwned = statSync(dir).uid === process.getuid?.();
  const holdsOnlyOurs = readdirSync(dir).every((name) => OUR_ENTRIES.includes(name));
  if (isOwned && holdsOnlyOurs) keepFromOthers(dir);
  keepFromOthers(join(dir, TOKEN_FILE));
}

/** Made once, so that it survives a restart as the data does. */
export function localToken(env: Environment): string {
  const file = join(dataDir(env), TOKEN_FILE);
  if (!existsSync(file)) writePrivateFile(file, randomBytes(24).toString('hex'));
  return readFileSync(file, 'utf8').trim();
}

/** Several in one process may share a folder. Its file has the settings of the first that still runs. */
const runs = new Set<{ file: string; settings: Environment }>();

function writeRunFile(file: string): void {
  const first = [...runs].find((run) => run.file === file);
  if (first) writePrivateFile(file, JSON.stringify(first.settings));
  else rmSync(file, { force: true });
}

/** Leaves the settings for other commands, and returns the function that withdraws them. */
export function announceRun(env: Environment, settings: Environment): () => void {
  const run = { file: join(dataDir(env), RUN_FILE), settings };
  runs.add(run);
  writeRunFile(run.file);
  return () => {
    runs.delete(run);
    writeRunFile(run.file);
  };
}
