import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Mutex } from 'async-mutex';
import { unpackedNats } from '../../apps/cli/src/local-servers/distribution-packages';
import { installedBinaries, versionOf } from '../../apps/cli/src/local-servers/installed-binaries';
import { manageServer } from '../../apps/cli/src/local-servers/managed-server';
import { READY_LINE, startNats as startUsualNats } from '../../apps/cli/src/local-servers/nats';
import { natsConfig } from '../../apps/cli/src/local-servers/nats-config';
import { freePort, LOOPBACK } from '../../apps/cli/src/local-servers/ports';
import { startPostgres as startUsualPostgres } from '../../apps/cli/src/local-servers/postgres';
import { launchProcess } from '../../apps/cli/src/local-servers/server-process';

// The servers of `threadlog up`, for a test that crashes them or gives them other settings.

/** `start` brings it back on the same port and data. */
function restartable(dataDir, first) {
  const transitions = new Mutex();
  let running = first;
  const end = (how) =>
    transitions.runExclusive(async () => {
      await running?.[how]();
      running = undefined;
    });
  const start = () =>
    transitions.runExclusive(async () => {
      running ??= await manageServer(dataDir, async () => first);
    });
  return { url: first.url, start, stop: () => end('stop'), kill: () => end('kill') };
}

export async function startPostgres({ dataDir }) {
  return restartable(dataDir, await startUsualPostgres({ dataDir }));
}

/**
 * `extras` has further lines for the `config`, and for its `jetstream` block. Such a server has no generated password,
 * so that those lines can say who may sign in.
 */
export async function startNats({ dataDir, extras }) {
  const starting = extras
    ? manageServer(dataDir, () => prepareNats(dataDir, extras))
    : startUsualNats({ dataDir });
  return restartable(dataDir, await starting);
}

async function prepareNats(dataDir, { config = '', jetstream = '' }) {
  const binary = installedBinaries('nats-server')[0] ?? (await unpackedNats());
  const port = await freePort();
  const usual = natsConfig({ host: LOOPBACK, port, storeDir: dataDir, version: await versionOf(binary) });
  const file = join(dataDir, 'nats.conf');
  writeFileSync(file, `${usual.replace('jetstream {', `jetstream {\n  ${jetstream}`)}${config}\n`);
  const command = { ...binary, name: 'NATS', dataDir, args: ['--config', file] };
  return { url: `nats://${LOOPBACK}:${port}`, launch: () => launchProcess(command, READY_LINE) };
}

export const stopAll = (servers) => Promise.all(servers.map((server) => server.stop()));
