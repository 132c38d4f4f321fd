import { randomBytes } from 'node:crypto';
import { mkdir, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Account, postgresAccount } from './postgres-account';
import { readIfPresent, run } from './support';

export const SUPERUSER = 'threadlog';
export const DATABASE = 'threadlog';
export const READY_LINE = 'database system is ready to accept connections';

/** PostgreSQL's files, whether a binary or a container serves them. */
export interface PostgresCluster {
  dataDir: string;
  /** The only folder that belongs to the server's account. PGDATA is its subfolder "data". */
  home: string;
  account: Account | undefined;
  password: string;
  /** The version that wrote the data; undefined before the first start. */
  major: string | undefined;
}

export function serverArguments(address: string, port: number): string[] {
  const settings = {
    listen_addresses: address,
    port,
    max_connections: 300,
    // The default socket folder may be unwritable, and the data directory's path too long for a socket.
    ...(address === '*' ? {} : { unix_socket_directories: '' }),
    lc_messages: 'C',
    jit: 'off',
  };
  return Object.entries(settings).flatMap(([name, value]) => ['-c', `${name}=${value}`]);
}

async function passwordFor(dataDir: string, hasData: boolean): Promise<string> {
  const path = join(dataDir, 'password');
  const kept = readIfPresent(path)?.trim();
  if (kept) return kept;
  if (hasData) {
    throw new Error(
      `The database's password file, ${path}, is missing or empty. Restore it, or delete ${dataDir} to start with an empty database.`,
    );
  }
  const password = randomBytes(24).toString('hex');
  await writeFile(path, `${password}\n`, { mode: 0o600, flush: true });
  return password;
}

export async function openCluster(dataDir: string): Promise<PostgresCluster> {
  const home = join(dataDir, 'cluster');
  await mkdir(home, { recursive: true, mode: 0o700 });
  const account = await postgresAccount();
  if (account && (await stat(home)).uid !== account.uid) {
    await run('chown', ['-hR', `${account.uid}:${account.gid}`, home]);
  }
  const major = readIfPresent(join(home, 'data', 'PG_VERSION'))?.trim();
  return { dataDir, home, account, major, password: await passwordFor(dataDir, major !== undefined) };
}
