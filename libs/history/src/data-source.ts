import { rowTime } from '@threadlog/api';
import 'reflect-metadata';
import { types } from 'pg';
import type { ClientBase } from 'pg';
import { DataSource } from 'typeorm';
import {
  admittedRoute,
  connectDatabase,
  forgetCheckpoint,
  OWN_SCHEMA,
  ReadingClient,
  standardise,
  tableExists,
  withConnection,
  WorkingClient,
} from '@threadlog/projection';
import type { Sql } from '@threadlog/projection';
import { messageOf } from '@threadlog/log';
import { SettingError } from '@threadlog/service/environment';
import { ENTITIES } from './entities';
import { MIGRATIONS } from './migrations';

const MIGRATIONS_TABLE = 'threadlog_migrations';
/** `waitMs` bounds both connecting and the wait for a free connection, which a burst of reads can make long. */
export const POOL = { connections: 10, waitMs: 5000 };
const { INT8, TIMESTAMPTZ } = types.builtins;
const toDate = types.getTypeParser(TIMESTAMPTZ) as (text: string) => Date;

const parsers = new Map<number, (text: string) => unknown>([
  [TIMESTAMPTZ, (text) => rowTime(text, toDate(text))],
  [INT8, Number],
]);

/** Where the search path has several schemas, a table that is not there yet would be found in another installation's. */
const KEEP_TO_OWN_SCHEMA = `SELECT set_config('search_path', quote_ident(${OWN_SCHEMA}), false)
  WHERE cardinality(current_schemas(false)) > 1`;

/**
 * A reader drops a connection that is silent for 10 s, and the server would go on with its query, beside the next.
 * A query's estimate grows with the tables, and compiling one that reads few rows would take longer than running it.
 */
const READ_SETTINGS = "SET statement_timeout = '15s'; SET jit = off";

export async function openDataSource(url: string, purpose: 'read' | 'migrate'): Promise<DataSource> {
  const onConnect = async (client: ClientBase) => {
    if (client instanceof WorkingClient) await client.identify();
    await standardise(client, 'session');
    if (purpose === 'read') await client.query(READ_SETTINGS);
    await client.query(KEEP_TO_OWN_SCHEMA);
  };
  return new DataSource({
    type: 'postgres',
    applicationName: 'threadlog',
    entities: Object.values(ENTITIES),
    migrations: MIGRATIONS,
    migrationsTableName: MIGRATIONS_TABLE,
    installExtensions: false,
    poolSize: POOL.connections,
    connectTimeoutMS: POOL.waitMs,
    poolErrorHandler: () => {},
    extra: {
      ...(await admittedRoute(url)),
      Client: purpose === 'read' ? ReadingClient : WorkingClient,
      onConnect,
      types: { getTypeParser: (type: number): unknown => parsers.get(type) ?? types.getTypeParser(type) },
    },
  }).initialize();
}

/** Throws a SettingError for a database with tables of our names that we did not create. It changes nothing. */
export function checkDatabase(url: string): Promise<void> {
  return withConnection(connectDatabase(url, 'threadlog'), async (sql) => {
    for (const table of Object.keys(ENTITIES)) {
      // In this order, because another instance may be migrating, and its own table comes first.
      if (!(await tableExists(sql, table)) || (await tableExists(sql, MIGRATIONS_TABLE))) continue;
      throw new SettingError(
        `DATABASE_URL names a database with a "${table}" table that Threadlog did not create. Use an empty ` +
          'database; `threadlog import --from-v1 URL` brings v1 history over.',
      );
    }
  });
}

/** For a service's start: a wrong setting stops it, and an outage does not. */
export async function checkDatabaseIfUp(url: string): Promise<void> {
  await checkDatabase(url).catch(throwIfSettingError);
}

/** The same for a user's projection, which does not mind what other tables the database has. */
export async function checkConnectionIfUp(url: string): Promise<void> {
  await connectDatabase(url, 'threadlog').then((sql) => sql.end(), throwIfSettingError);
}

function throwIfSettingError(error: unknown): void {
  if (error instanceof SettingError) throw error;
}

/**
 * Creates or upgrades the tables. The record of migrations outlives a table that was dropped by hand,
 * so then all are created anew, and fill from the start of the log. `mayDrop` allows that while some remain.
 */
export async function migrateHistory(url: string, sql: Sql, projection: { name: string; mayDrop: boolean }) {
  await checkDatabase(url);
  if (!(await tableExists(sql, MIGRATIONS_TABLE))) await forgetCheckpoint(sql, projection.name);
  await runMigrations(url);
  const tables = Object.keys(ENTITIES);
  const missing: string[] = [];
  for (const table of tables) if (!(await tableExists(sql, table))) missing.push(table);
  if (missing.length === 0) return;
  const problem = `The history lacks the table ${missing.join(', ')}`;
  if (missing.length < tables.length && !projection.mayDrop)
    throw new Error(`${problem}. Run \`threadlog rebuild\`.`);
  // A missing table's name could stand for another installation's, further along the search path.
  const remaining = tables.filter((table) => !missing.includes(table));
  await sql.query(`DROP TABLE ${[...remaining, MIGRATIONS_TABLE].join()}`).catch((error: unknown) => {
    throw new Error(
      `${problem}, and the others cannot be created anew (${messageOf(error)}). Drop what depends on them.`,
      { cause: error },
    );
  });
  await forgetCheckpoint(sql, projection.name);
  await runMigrations(url);
}

async function runMigrations(url: string): Promise<void> {
  const source = await openDataSource(url, 'migrate');
  try {
    await source.runMigrations({ transaction: 'all' });
  } finally {
    await source.destroy();
  }
}
