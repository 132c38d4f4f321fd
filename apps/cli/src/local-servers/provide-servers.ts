import { join } from 'node:path';
import { type ManagedServer, type ServerOptions, stopAll } from './managed-server';
import { startNats } from './nats';
import { startPostgres } from './postgres';

export interface ProvidedServers {
  natsUrl: string;
  databaseUrl: string;
  /** Stops the servers that were started here, never one that the environment named. */
  stop(): Promise<void>;
}

export async function provideServers({
  dataDir,
  env,
  report,
}: ServerOptions & { env: NodeJS.ProcessEnv }): Promise<ProvidedServers> {
  const started: ManagedServer[] = [];
  const stop = () => stopAll(started);

  async function startIn(folder: string, start: typeof startNats): Promise<string> {
    const server = await start({ dataDir: join(dataDir, folder), report });
    started.push(server);
    return server.url;
  }

  try {
    const natsUrl = env.NATS_URL || (await startIn('nats', startNats));
    const databaseUrl = env.DATABASE_URL || (await startIn('postgres', startPostgres));
    return { natsUrl, databaseUrl, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
