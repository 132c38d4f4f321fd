import { createHash } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import type { RunningServer } from './managed-server';
import { LOOPBACK } from './ports';
import { ServerLog } from './server-log';
import { START_TIMEOUT_MS } from './server-process';
import { messageOf } from './support';

const ENGINE_TIMEOUT_MS = 5_000;
const STOP_GRACE_MS = 30_000;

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
  readyLine: string | RegExp;
}

async function engineIsLocal(): Promise<boolean> {
  const { getContainerRuntimeClient } = await import('testcontainers');
  const { host } = (await getContainerRuntimeClient()).info.containerRuntime;
  return host === 'localhost' || host === LOOPBACK;
}

let engineCheck: Promise<boolean> | undefined;

/** A remote engine does not count: it could neither mount the data directory nor bind our loopback. */
export function hasLocalDocker(): Promise<boolean> {
  engineCheck ??= Promise.race([
    engineIsLocal().catch(() => false),
    delay(ENGINE_TIMEOUT_MS, false, { ref: false }),
  ]);
  return engineCheck;
}

export async function launchContainer(spec: ContainerSpec): Promise<RunningServer> {
  const { GenericContainer, Wait, getContainerRuntimeClient } = await import('testcontainers');
  const engine = (await getContainerRuntimeClient()).container;
  // Named after its data, so that the container of an owner that was killed can be found.
  const name = `threadlog-${createHash('sha256').update(spec.dataDir).digest('hex').slice(0, 16)}`;
  const kill = async () => {
    await engine
      .getById(name)
      .remove({ force: true, v: true })
      .catch((error: { statusCode?: number }) => {
        if (error.statusCode !== 404)
          throw new Error(`Cannot remove container ${name}. Run "docker rm -f ${name}".`, { cause: error });
      });
  };

  // testcontainers has no setting for the address, and publishes on every interface.
  class LoopbackContainer extends GenericContainer {
    onLoopback(port: number): this {
      this.withExposedPorts({ container: port, host: port });
      this.hostConfig.PortBindings = { [`${port}/tcp`]: [{ HostIp: LOOPBACK, HostPort: String(port) }] };
      return this;
    }
  }

  await kill();
  const log = new ServerLog(spec.dataDir);
  try {
    const container = await new LoopbackContainer(spec.image)
      .onLoopback(spec.port)
      .withName(name)
      .withUser(spec.user)
      .withCommand(spec.command)
      .withEnvironment(spec.environment ?? {})
      .withBindMounts([{ source: spec.mount, target: '/data' }])
      .withLogConsumer((lines) =>
        lines.on('data', (line: string) => appendFileSync(log.path, line, { mode: 0o600 })),
      )
      .withWaitStrategy(Wait.forLogMessage(spec.readyLine))
      .withStartupTimeout(START_TIMEOUT_MS)
      .start();
    return { kill, stop: async () => void (await container.stop({ timeout: STOP_GRACE_MS })) };
  } catch (cause) {
    await kill();
    throw log.failure(`${spec.image} did not start in Docker (${messageOf(cause)})`, cause);
  }
}
