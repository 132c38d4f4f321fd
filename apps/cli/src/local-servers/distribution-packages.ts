import { existsSync } from 'node:fs';
import { chmod, mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { type Apt, withApt } from './apt';
import { type Binary, entriesOf } from './installed-binaries';
import type { Report } from './managed-server';
import { notFound, usesApt } from './platform';
import { hasCode, isRoot, readIfPresent, run } from './support';

// Needed only for JIT compilation, which is turned off, and by Debian's cluster scripts.
const UNUSED_LIBRARIES = /^lib(llvm|z3|perl|c-l10n)|-perl$/;

function cacheDir(): string {
  // Root runs PostgreSQL as another user, who cannot read root's home.
  if (isRoot()) return '/var/cache/threadlog';
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'threadlog');
}

/** Binaries built for one release do not find their libraries on the next. */
function platformTag(): string {
  const release = /^VERSION_CODENAME="?(\w+)/m.exec(readIfPresent('/etc/os-release') ?? '')?.[1];
  return `${release ?? 'rolling'}-${process.arch}`;
}

/** Unpacks beside the target and renames, so that a concurrent process sees all of it or none. */
export async function unpack(
  name: string,
  choose: (apt: Apt) => Promise<string[]>,
  report?: Report,
): Promise<string> {
  const target = join(cacheDir(), `${name}-${platformTag()}`);
  if (existsSync(target)) return target;

  report?.(`Unpacking the distribution's ${name} package into ${target}`);
  await mkdir(cacheDir(), { recursive: true });
  if (isRoot()) await chmod(cacheDir(), 0o755);
  const workDir = await mkdtemp(join(cacheDir(), 'download-'));
  try {
    await withApt(workDir, async (apt) => {
      await apt('apt-get', 'download', ...(await choose(apt)));
    });
    const tree = join(workDir, 'tree');
    for (const archive of entriesOf(workDir, /\.deb$/)) await run('dpkg-deb', ['-x', archive, tree]);
    await rename(tree, target).catch((error: unknown) => {
      if (!hasCode(error, 'ENOTEMPTY', 'EEXIST')) throw error;
    });
    return target;
  } finally {
    await rm(workDir, { recursive: true, force: true });
  }
}

export async function unpackedNats(report?: Report): Promise<Binary> {
  if (!usesApt()) throw notFound('NATS');
  try {
    const tree = await unpack('nats-server', () => Promise.resolve(['nats-server']), report);
    const path = ['usr/sbin', 'usr/bin'].map((dir) => join(tree, dir, 'nats-server')).find(existsSync);
    if (!path) throw new Error(`${tree} holds no nats-server. Delete that folder to download it again.`);
    return { path };
  } catch (cause) {
    throw notFound('NATS', { cause });
  }
}

/** The package, and those of its libraries that this machine lacks. */
export async function withAbsentLibraries(apt: Apt, name: string): Promise<string[]> {
  const plan = await apt('apt-get', '--simulate', '--no-install-recommends', 'install', name);
  // An upgrade reads "Inst name [old] (new)"; a package that is absent has no "[old]".
  const absent = [...plan.matchAll(/^Inst (lib\S+) \(/gm)].map(([, library = '']) => library);
  return [name, ...absent.filter((library) => !UNUSED_LIBRARIES.test(library))];
}

export function libraryPathIn(tree: string): NodeJS.ProcessEnv {
  const folders = ['usr/lib', 'lib'].flatMap((dir) => entriesOf(join(tree, dir), /-linux-/));
  return { LD_LIBRARY_PATH: folders.join(delimiter) };
}

async function postgresPackages(apt: Apt): Promise<string[]> {
  const server = /Depends: (postgresql-\d+)/.exec(await apt('apt-cache', 'depends', 'postgresql'))?.[1];
  if (!server) throw new Error('apt knows no PostgreSQL server package.');
  return [...new Set([...(await withAbsentLibraries(apt, server)), 'libpq5'])];
}

/** `major` is the version that existing data needs, if there is any. */
export async function unpackedPostgres(major?: string, report?: Report): Promise<Binary> {
  if (!usesApt()) throw notFound('PostgreSQL', { major });
  const tree = await unpack('postgresql', postgresPackages, report).catch((cause: unknown) => {
    throw notFound('PostgreSQL', { major, cause });
  });
  const [home] = entriesOf(join(tree, 'usr/lib/postgresql'), new RegExp(`^${major ?? '\\d+'}$`));
  if (!home) throw notFound('PostgreSQL', { major });
  return { path: join(home, 'bin', 'postgres'), env: libraryPathIn(tree) };
}
