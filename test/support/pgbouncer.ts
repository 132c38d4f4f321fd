import { chownSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  libraryPathIn,
  unpack,
  withAbsentLibraries,
} from '../../apps/cli/src/local-servers/distribution-packages';
import { installedBinaries } from '../../apps/cli/src/local-servers/installed-binaries';
import { usesApt } from '../../apps/cli/src/local-servers/platform';
import { freePort, LOOPBACK } from '../../apps/cli/src/local-servers/ports';
import { postgresAccount } from '../../apps/cli/src/local-servers/postgres-account';
import { launchProcess } from '../../apps/cli/src/local-servers/server-process';
import { scratchDir } from './stack';

async function findPgBouncer() {
  const [installed] = installedBinaries('pgbouncer');
  if (installed) return installed;
  if (!usesApt()) throw new Error('This test needs PgBouncer. Install it, and put pgbouncer on PATH.');
  const tree = await unpack('pgbouncer', (apt) => withAbsentLibraries(apt, 'pgbouncer'));
  return { path: join(tree, 'usr/sbin/pgbouncer'), env: libraryPathIn(tree) };
}

/** Runs `work` with the database's URL by way of a PgBouncer that has these lines in its config. */
export async function withPgBouncer(databaseUrl, settings, work) {
  const { hostname, port: serverPort, username, password } = new URL(databaseUrl);
  const [binary, port, account] = await Promise.all([findPgBouncer(), freePort(), postgresAccount()]);
  const dataDir = scratchDir();
  const [config, users] = [join(dataDir, 'pgbouncer.ini'), join(dataDir, 'users.txt')];
  writeFileSync(users, `"${username}" "${password}"\n`);
  const lines = [
    '[databases]',
    `* = host=${hostname} port=${serverPort}`,
    '[pgbouncer]',
    `listen_addr = ${LOOPBACK}`,
    `listen_port = ${port}`,
    'unix_socket_dir =',
    'auth_type = scram-sha-256',
    `auth_file = ${users}`,
    ...settings,
  ];
  writeFileSync(config, `${lines.join('\n')}\n`);
  // Like PostgreSQL, it refuses to run as root.
  if (account) for (const path of [dataDir, config, users]) chownSync(path, account.uid, account.gid);
  const command = { ...binary, name: 'PgBouncer', dataDir, account, args: [config] };
  const pooler = await launchProcess(command, 'process up');
  try {
    await work(Object.assign(new URL(databaseUrl), { port }).href);
  } finally {
    await pooler.kill();
    rmSync(dataDir, { recursive: true, force: true });
  }
}
