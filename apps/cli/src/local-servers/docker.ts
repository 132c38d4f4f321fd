import { createHash } from 'node:crypto';
import { messageOf } from '@threadlog/log';
import type { RunningServer } from './managed-server';
import { LOOPBACK } from './ports';
import { launchProcess } from './server-process';
import { run } from './support';

const ENGINE_TIMEOUT_MS = 5_000;

export interface ContainerSpec {
  image: string;
  dataDir: string;
  /** Mounted at /data. */
  mount: string;
  /** The same inside the container and on loopback. */
  port: number;
  user: string;
  command: string[];
  environment?: Record<string, string>;
  readyLine: string;
}

/** A remote engine does not count: it could neither mount the data directory nor bind our loopback. */
export async function hasLocalDocker(): Promise<boolean> {
  const ask = (...args: string[]) =>
    run('docker', args, { timeout: ENGINE_TIMEOUT_MS }).catch(() => undefined);
  const endpoint = await ask('context', 'inspect', '--format', '{{.Endpoints.docker.Host}}');
  return endpoint?.stdout.startsWith('unix://') === true && (await ask('version')) !== undefined;
}

export async function launchContainer(spec: ContainerSpec): Promise<RunningServer> {
  const { image, dataDir, mount, port, user, command, environment = {}, readyLine } = spec;
  // Named after its data, so that the container of an owner that was killed can be found.
  const name = `threadlog-${createHash('sha256').update(dataDir).digest('hex').slice(0, 16)}`;
  // It fails if there is none. One that cannot be removed makes `create` fail, which says so.
  const remove = () => run('docker', ['rm', '--force', '--volumes', name]).catch(() => {});
  const options = [
    ...['--rm', '--name', name, '--user', user],
    ...['--publish', `${LOOPBACK}:${port}:${port}`, '--volume', `${mount}:/data`],
    // By name alone, since any user of the machine can read a command line.
    ...Object.keys(environment).flatMap((variable) => ['--env', variable]),
  ];
  await remove();
  await run('docker', ['create', ...options, image, ...command], {
    env: { ...process.env, ...environment },
  }).catch((cause: unknown) => {
    throw new Error(`Docker cannot create a container of ${image}: ${messageOf(cause)}`, { cause });
  });
  // Attached, the command passes the server's output and our signals on.
  const start = { name: image, dataDir, path: 'docker', args: ['start', '--attach', name], env: process.env };
  const attached = await launchProcess(start, readyLine).catch(async (error: unknown) => {
    await remove();
    throw error;
  });
  const thenRemove = (end: () => Promise<void>) => async () => void (await end().finally(remove));
  return { stop: thenRemove(attached.stop), kill: thenRemove(attached.kill) };
}
