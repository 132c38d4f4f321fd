import { resolve } from 'node:path';
import { Client } from 'pg';
import { messageOf } from '@threadlog/log';
import { unpackedPostgres } from './distribution-packages';
import { hasLocalDocker, launchContainer } from './docker';
import { manageServer, type Launch, type ManagedServer, type ServerOptions } from './managed-server';
import { freePort, LOOPBACK } from './ports';
import { installedPostgres, postgresFromBinary } from './postgres-binary';
import {
  DATABASE,
  openCluster,
  READY_LINE,
  serverArguments,
  SUPERUSER,
  type PostgresCluster,
} from './postgres-cluster';

const IMAGE_MAJOR = '17';

function postgresInDocker(
  { dataDir, home, account, password, major }: PostgresCluster,
  port: number,
): Launch {
  return () =>
    launchContainer({
      image: `postgres:${major ?? IMAGE_MAJOR}`,
      dataDir,
      mount: home,
      port,
      user: `${account?.uid ?? process.getuid?.()}:${account?.gid ?? process.getgid?.()}`,
      command: ['postgres', ...serverArguments('*', port)],
      environment: {
        PGDATA: '/data/data',
        PGPORT: String(port),
        POSTGRES_USER: SUPERUSER,
        POSTGRES_PASSWORD: password,
        POSTGRES_INITDB_ARGS: '--encoding=UTF8 --locale=C.UTF-8',
      },
      // On new data the image first runs a temporary server, which also logs that it is ready.
      // Only the real one is process 1.
      readyLine: `[1] LOG:  ${READY_LINE}`,
    });
}

/** Creates it if it is missing, and gives its URL. */
export async function ensureDatabase(url: string, name: string): Promise<string> {
  const client = new Client({ connectionString: new URL('/postgres', url).href, ssl: false });
  try {
    await client.connect();
    const { rowCount } = await client.query('SELECT FROM pg_database WHERE datname = $1', [name]);
    if (rowCount === 0) await client.query(`CREATE DATABASE ${client.escapeIdentifier(name)}`);
    return new URL(`/${name}`, url).href;
  } finally {
    await client.end();
  }
}

/** The URL is a superuser's, to the database "threadlog". */
export async function startPostgres({ dataDir: givenDir, report }: ServerOptions): Promise<ManagedServer> {
  const dataDir = resolve(givenDir);
  const server = await manageServer(dataDir, async () => {
    const cluster = await openCluster(dataDir);
    const installed = await installedPostgres(cluster.major);
    const binary =
      installed ?? ((await hasLocalDocker()) ? undefined : await unpackedPostgres(cluster.major, report));
    report?.(binary ? `Starting PostgreSQL (${binary.path})` : 'Starting PostgreSQL in Docker');
    const port = await freePort();
    return {
      url: `postgres://${SUPERUSER}:${cluster.password}@${LOOPBACK}:${port}/${DATABASE}`,
      launch: binary ? await postgresFromBinary(binary, cluster, port) : postgresInDocker(cluster, port),
    };
  });
  try {
    await ensureDatabase(server.url, DATABASE);
    return server;
  } catch (cause) {
    await server.stop();
    throw new Error(
      `Cannot open the local PostgreSQL database: ${messageOf(cause)}. Check the password and server.log files in ${dataDir}.`,
      { cause },
    );
  }
}
