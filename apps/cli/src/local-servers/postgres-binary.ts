import { existsSync } from 'node:fs';
import { chown, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type Binary, installedBinaries, versionOf } from './installed-binaries';
import type { Launch } from './managed-server';
import { LOOPBACK } from './ports';
import { type PostgresCluster, READY_LINE, serverArguments, SUPERUSER } from './postgres-cluster';
import { launchProcess, recordedServer, runToCompletion } from './server-process';
import { readIfPresent } from './support';

const LOCALE = process.platform === 'linux' ? 'C.UTF-8' : 'en_US.UTF-8';

const initdbBeside = ({ path }: Binary) => join(dirname(path), 'initdb');

/** Data can be opened only by the major version that wrote it. */
export async function installedPostgres(major: string | undefined): Promise<Binary | undefined> {
  for (const binary of installedBinaries('postgres').filter((found) => existsSync(initdbBeside(found)))) {
    if (!major || String((await versionOf(binary)).major) === major) return binary;
  }
  return undefined;
}

/**
 * The server's account may be unable to traverse the folders above the data, such as /root.
 * An inherited descriptor lets it reach that one folder, with no permission changed above it.
 */
function accessTo({ dataDir, home, account }: PostgresCluster) {
  return account && process.platform === 'linux'
    ? { homeAsSeen: '/proc/self/fd/3', context: { dataDir, account, inheritedDir: home } }
    : { homeAsSeen: home, context: { dataDir, account } };
}

/** Builds under another name and renames, so that an interrupted first start leaves no half-made data. */
async function initialise(binary: Binary, cluster: PostgresCluster): Promise<void> {
  const { home, account, password } = cluster;
  const { homeAsSeen, context } = accessTo(cluster);
  const passwordFile = join(home, 'initial-password');
  await rm(join(home, 'unfinished'), { recursive: true, force: true });
  await rm(passwordFile, { force: true });
  await writeFile(passwordFile, password, { mode: 0o600, flag: 'wx' });
  try {
    if (account) await chown(passwordFile, account.uid, account.gid);
    await runToCompletion({
      ...context,
      name: 'initdb',
      path: initdbBeside(binary),
      env: binary.env,
      args: [
        `--pgdata=${join(homeAsSeen, 'unfinished')}`,
        `--pwfile=${join(homeAsSeen, 'initial-password')}`,
        `--username=${SUPERUSER}`,
        '--auth=scram-sha-256',
        '--encoding=UTF8',
        `--locale=${LOCALE}`,
      ],
    });
  } finally {
    await rm(passwordFile, { force: true });
  }
  await rename(join(home, 'unfinished'), join(home, 'data'));
}

/** PostgreSQL checks its lock by pid alone, so a zombie or a reused pid would keep it from starting. */
async function removeLockOfEndedServer({ dataDir, home }: PostgresCluster): Promise<void> {
  const lock = join(home, 'data', 'postmaster.pid');
  const holder = Number.parseInt(readIfPresent(lock) ?? '', 10);
  if (holder === recordedServer(dataDir)?.pid) await rm(lock);
}

export async function postgresFromBinary(
  binary: Binary,
  cluster: PostgresCluster,
  port: number,
): Promise<Launch> {
  if (!cluster.major) await initialise(binary, cluster);
  const { homeAsSeen, context } = accessTo(cluster);
  const args = ['-D', join(homeAsSeen, 'data'), ...serverArguments(LOOPBACK, port)];
  return async () => {
    await removeLockOfEndedServer(cluster);
    return launchProcess({ ...context, ...binary, name: 'PostgreSQL', args }, READY_LINE);
  };
}
