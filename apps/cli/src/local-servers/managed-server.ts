import { claimDataDir } from './data-dir-claim';
import { makePrivateFolder } from './private-files';
import { stopLeftoverServer } from './server-process';

export interface RunningServer {
  stop: () => Promise<void>;
  /** SIGKILL, as a crash would. */
  kill: () => Promise<void>;
}

export type Report = (message: string) => void;

export interface ServerOptions {
  dataDir: string;
  report?: Report;
}

/** Resolves once the server accepts clients, and leaves nothing running if it rejects. */
export type Launch = () => Promise<RunningServer>;

export type ManagedServer = RunningServer & { url: string; launch: Launch };

/** `prepare` runs with the data directory claimed and no earlier server left in it. The claim ends with the server. */
export async function manageServer(
  dataDir: string,
  prepare: () => Promise<Pick<ManagedServer, 'url' | 'launch'>>,
): Promise<ManagedServer> {
  makePrivateFolder(dataDir);
  const release = claimDataDir(dataDir);
  try {
    await stopLeftoverServer(dataDir);
    const { url, launch } = await prepare();
    const { stop, kill } = await launch();
    return { url, launch, stop: () => stop().then(release), kill: () => kill().then(release) };
  } catch (error) {
    release();
    throw error;
  }
}
