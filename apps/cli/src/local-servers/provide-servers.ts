import { join } from 'node:path';
import type { ManagedServer, ServerOptions } from './managed-server';
import { startNats } from './nats';
import { startPostgres } from './postgres';

/** `stop` ends the servers that were started here, never one that the environment named. */
export async function provideServers({ dataDir, env, report }: ServerOptions & { env: NodeJS.ProcessEnv }) {
  const started: ManagedServer[] = [];
  const stop = async () => void (await Promise.all(started.splice(0).map((server) => server.stop())));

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
