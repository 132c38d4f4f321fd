import { Mutex } from 'async-mutex';
import { claimDataDir } from './data-dir-claim';
import { makePrivateFolder } from './private-files';
import { stopLeftoverServer } from './server-process';

export interface ManagedServer {
  readonly url: string;
  stop: () => Promise<void>;
  /** SIGKILL, as a crash would. */
  kill: () => Promise<void>;
  /** Starts again, on the same port and data. */
  start(): Promise<void>;
}

export type Report = (message: string) => void;

export interface ServerOptions {
  dataDir: string;
  report?: Report;
}

export type RunningServer = Pick<ManagedServer, 'stop' | 'kill'>;

/** Resolves once the server accepts clients, and leaves nothing running if it rejects. */
export type Launch = () => Promise<RunningServer>;

/** `prepare` runs once, with the data directory claimed and no earlier server left in it. */
export async function manageServer(
  dataDir: string,
  prepare: () => Promise<{ url: string; launch: Launch }>,
): Promise<ManagedServer> {
  const transitions = new Mutex();
  let release: (() => void) | undefined;
  let running: RunningServer | undefined;

  function giveUpClaim() {
    release?.();
    release = undefined;
  }

  async function whileClaimed<T>(work: () => Promise<T>): Promise<T> {
    release ??= claimDataDir(dataDir);
    try {
      await stopLeftoverServer(dataDir);
      return await work();
    } catch (error) {
      giveUpClaim();
      throw error;
    }
  }

  makePrivateFolder(dataDir);
  const { url, launch } = await whileClaimed(prepare);
  const server: ManagedServer = {
    url,
    start: () =>
      transitions.runExclusive(async () => {
        running ??= await whileClaimed(launch);
      }),
    kill: () =>
      transitions.runExclusive(async () => {
        await running?.kill();
        running = undefined;
      }),
    stop: () =>
      transitions.runExclusive(async () => {
        await running?.stop();
        running = undefined;
        giveUpClaim();
      }),
  };
  await server.start();
  return server;
}

export async function stopAll(servers: ManagedServer[]): Promise<void> {
  await Promise.all(servers.map((server) => server.stop()));
}
