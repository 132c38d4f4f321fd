import { join, resolve } from 'node:path';
import { Mutex } from 'async-mutex';
import type { ManagedServer, ServerOptions } from './managed-server';
import { startNats } from './nats';
import { ensureDatabase, startPostgres } from './postgres';

interface Needs extends ServerOptions {
  env: NodeJS.ProcessEnv;
  /** A database of the local PostgreSQL other than the usual one, or false where none is needed. */
  database?: string | false;
}

/** By folder. A folder has one server, so those in a process who ask for it share it, and the last one stops it. */
const shared = new Map<string, { server: ManagedServer; users: number }>();
const oneAtATime = new Mutex();

async function acquire(options: ServerOptions, start: typeof startNats): Promise<string> {
  const { server, users } = shared.get(options.dataDir) ?? { server: await start(options), users: 0 };
  shared.set(options.dataDir, { server, users: users + 1 });
  return server.url;
}

async function release(folder: string): Promise<void> {
  const held = shared.get(folder);
  if (!held) return;
  held.users--;
  if (held.users > 0) return;
  shared.delete(folder);
  await held.server.stop();
}

/** `stop` ends the servers that were started here, never one that the environment named. */
export function provideServers({ dataDir, env, report, database }: Needs) {
  const folders: string[] = [];
  const releaseAll = async () => void (await Promise.all(folders.splice(0).map(release)));

  async function serverIn(name: string, start: typeof startNats): Promise<string> {
    const folder = join(resolve(dataDir), name);
    const url = await acquire({ dataDir: folder, report }, start);
    folders.push(folder);
    return url;
  }

  async function localDatabase(): Promise<string | undefined> {
    if (database === false) return undefined;
    const url = await serverIn('postgres', startPostgres);
    return database === undefined ? url : ensureDatabase(url, database);
  }

  return oneAtATime.runExclusive(async () => {
    try {
      const natsUrl = env.NATS_URL || (await serverIn('nats', startNats));
      const databaseUrl = env.DATABASE_URL || (await localDatabase());
      return { natsUrl, databaseUrl, stop: () => oneAtATime.runExclusive(releaseAll) };
    } catch (error) {
      await releaseAll();
      throw error;
    }
  });
}
