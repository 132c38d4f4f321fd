import { randomBytes } from 'node:crypto';
import { join, resolve } from 'node:path';
import { unpackedNats } from './distribution-packages';
import { hasLocalDocker, launchContainer } from './docker';
import { installedBinaries, type Binary, versionOf } from './installed-binaries';
import { manageServer, type Launch, type ManagedServer, type ServerOptions } from './managed-server';
import { natsConfig } from './nats-config';
import { freePort, LOOPBACK } from './ports';
import { writePrivateFile } from './private-files';
import { launchProcess } from './server-process';

const IMAGE_VERSION = { major: 2, minor: 14 };
const CONFIG_FILE = 'nats.conf';
const USER = 'threadlog';
export const READY_LINE = 'Server is ready';

/** The URL has a password that is new for each run. The server reads it from its config, since any user can read a command line. */
export function startNats({ dataDir: givenDir, report }: ServerOptions): Promise<ManagedServer> {
  const dataDir = resolve(givenDir);
  const config = join(dataDir, CONFIG_FILE);
  const login = { user: USER, password: randomBytes(24).toString('hex') };

  async function fromBinary(binary: Binary, port: number): Promise<Launch> {
    const version = await versionOf(binary);
    writePrivateFile(config, natsConfig({ host: LOOPBACK, port, login, storeDir: dataDir, version }));
    report?.(`Starting NATS ${version.major}.${version.minor} (${binary.path})`);
    return () => launchProcess({ ...binary, name: 'NATS', dataDir, args: ['--config', config] }, READY_LINE);
  }

  function inDocker(port: number): Launch {
    const image = `nats:${IMAGE_VERSION.major}.${IMAGE_VERSION.minor}-alpine`;
    const settings = { host: '0.0.0.0', port, login, storeDir: '/data', version: IMAGE_VERSION };
    writePrivateFile(config, natsConfig(settings));
    report?.(`Starting NATS in Docker (${image})`);
    const user = `${process.getuid?.()}:${process.getgid?.()}`;
    const command = ['nats-server', '--config', `/data/${CONFIG_FILE}`];
    return () =>
      launchContainer({ image, dataDir, mount: dataDir, port, user, command, readyLine: READY_LINE });
  }

  return manageServer(dataDir, async () => {
    const [installed] = installedBinaries('nats-server');
    const binary = installed ?? ((await hasLocalDocker()) ? undefined : await unpackedNats(report));
    const port = await freePort();
    return {
      url: `nats://${login.user}:${login.password}@${LOOPBACK}:${port}`,
      launch: binary ? await fromBinary(binary, port) : inDocker(port),
    };
  });
}
