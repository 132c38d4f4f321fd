import { accessSync, constants, readdirSync, realpathSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { messageOf } from '@threadlog/log';
import { run } from './support';

const HOMEBREW_PREFIXES = ['/opt/homebrew', '/usr/local', '/home/linuxbrew/.linuxbrew'];

export interface Binary {
  path: string;
  env?: NodeJS.ProcessEnv;
}

/** The matching entries of a folder, highest version first; none if it cannot be read. */
export function entriesOf(parent: string, pattern: RegExp): string[] {
  try {
    return readdirSync(parent)
      .filter((name) => pattern.test(name))
      .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }))
      .map((name) => join(parent, name));
  } catch {
    return [];
  }
}

function searchPath(): string[] {
  const versionedPostgres = [
    ...entriesOf('/usr/lib/postgresql', /^\d+$/),
    ...entriesOf('/usr', /^pgsql-\d+$/),
    ...HOMEBREW_PREFIXES.flatMap((prefix) => entriesOf(join(prefix, 'opt'), /^postgresql(@\d+)?$/)),
  ];
  return [
    ...(process.env.PATH ?? '').split(delimiter).filter(Boolean),
    '/usr/sbin',
    ...[...versionedPostgres, ...HOMEBREW_PREFIXES].map((prefix) => join(prefix, 'bin')),
  ];
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export function installedBinaries(name: string): Binary[] {
  const paths = searchPath()
    .map((dir) => join(dir, name))
    .filter(isExecutable)
    .map((path) => realpathSync(path));
  return [...new Set(paths)].map((path) => ({ path }));
}

export async function versionOf({ path, env }: Binary): Promise<{ major: number; minor: number }> {
  const { stdout } = await run(path, ['--version'], { env: { ...process.env, ...env } }).catch(
    (cause: unknown) => {
      throw new Error(`${path} does not run. Reinstall or remove it. ${messageOf(cause)}`, { cause });
    },
  );
  const found = /(\d+)(?:\.(\d+))?/.exec(stdout);
  if (!found) throw new Error(`${path} --version printed no version. Reinstall or remove it.`);
  return { major: Number(found[1]), minor: Number(found[2] ?? 0) };
}
