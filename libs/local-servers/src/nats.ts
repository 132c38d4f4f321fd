import { writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { unpackedNats } from './distribution-packages';
import { hasLocalDocker, launchContainer } from './docker';
import { type Binary, installedBinaries, versionOf } from './installed-binaries';
import {
  type Launch,
  type ManagedServer,
  manageServer,
  type Report,
  type ServerOptions,
} from './managed-server';
import { natsConfig, type NatsExtras, type NatsSettings } from './nats-config';
import { freePort, LOOPBACK } from './ports';
import { launchProcess } from './server-process';

const IMAGE_VERSION = { major: 2, minor: 11 };
const CONFIG_FILE = 'nats.conf';
const READY_LINE = 'Server is ready';

export const natsUrl = (port: number) => `nats://${LOOPBACK}:${port}`;

export async function natsFromBinary(
  binary: Binary,
  { dataDir, report }: ServerOptions,
  settings: Pick<NatsSettings, 'port' | 'cluster' | 'extras'>,
): Promise<Launch> {
  const version = await versionOf(binary);
  const config = join(dataDir, CONFIG_FILE);
  await writeFile(config, natsConfig({ ...settings, host: LOOPBACK, storeDir: dataDir, version }));
  report?.(`Starting NATS ${version.major}.${version.minor} (${binary.path})`);
  return () => launchProcess({ ...binary, name: 'NATS', dataDir, args: ['--config', config] }, READY_LINE);
}

async function natsInDocker(
  dataDir: string,
  port: number,
  extras?: NatsExtras,
  report?: Report,
): Promise<Launch> {
  const image = `nats:${IMAGE_VERSION.major}.${IMAGE_VERSION.minor}-alpine`;
  const config = natsConfig({ host: '0.0.0.0', port, storeDir: '/data', version: IMAGE_VERSION, extras });
  await writeFile(join(dataDir, CONFIG_FILE), config);
  report?.(`Starting NATS in Docker (${image})`);
  return () =>
    launchContainer({
      image,
      dataDir,
      mount: dataDir,
      port,
      user: `${process.getuid?.()}:${process.getgid?.()}`,
      command: ['nats-server', '--config', `/data/${CONFIG_FILE}`],
      readyLine: READY_LINE,
    });
}

export function startNats({
  dataDir: givenDir,
  report,
  extras,
}: ServerOptions & { extras?: NatsExtras }): Promise<ManagedServer> {
  const dataDir = resolve(givenDir);
  return manageServer(dataDir, async () => {
    const [installed] = installedBinaries('nats-server');
    const binary = installed ?? ((await hasLocalDocker()) ? undefined : await unpackedNats(report));
    const port = await freePort();
    const launch = binary
      ? await natsFromBinary(binary, { dataDir, report }, { port, extras })
      : await natsInDocker(dataDir, port, extras, report);
    return { url: natsUrl(port), launch };
  });
}
