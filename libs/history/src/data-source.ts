import 'reflect-metadata';
import { types } from 'pg';
import { DataSource } from 'typeorm';
import { CONNECT_TIMEOUT_MS, connectDatabase, tableExists } from '@threadlog/projection';
import { SettingError } from '@threadlog/service';
import { ENTITIES } from './entities';
import { MIGRATIONS } from './migrations';

const MIGRATIONS_TABLE = 'threadlog_migrations';
const { INT8, TIMESTAMPTZ } = types.builtins;
const toDate = types.getTypeParser(TIMESTAMPTZ) as (text: string) => Date;

function parseTime(text: string): string {
  const fraction = /\.(\d+)/.exec(text)?.[1] ?? '';
  return `${toDate(text).toISOString().slice(0, -5)}.${fraction.padEnd(6, '0')}Z`;
}

const parsers = new Map<number, (text: string) => unknown>([
  [TIMESTAMPTZ, parseTime],
  [INT8, Number],
]);

export function historyDataSource(url: string, queryTimeoutMs?: number): DataSource {
  return new DataSource({
    type: 'postgres',
    url,
    applicationName: 'threadlog',
    entities: Object.values(ENTITIES),
    migrations: MIGRATIONS,
    migrationsTableName: MIGRATIONS_TABLE,
    installExtensions: false,
    connectTimeoutMS: CONNECT_TIMEOUT_MS,
    // A lost connection also fails the next query, which is where it is handled.
    poolErrorHandler: () => {},
    extra: {
      query_timeout: queryTimeoutMs,
      types: { getTypeParser: (type: number): unknown => parsers.get(type) ?? types.getTypeParser(type) },
    },
  });
}

/** Throws a SettingError for a database with tables of our names that we did not create. It changes nothing. */
export async function checkDatabase(url: string): Promise<void> {
  const sql = await connectDatabase(url, 'threadlog');
  try {
    for (const table of Object.keys(ENTITIES)) {
      // In this order, because another instance may be migrating, and its own table comes first.
      if (!(await tableExists(sql, table)) || (await tableExists(sql, MIGRATIONS_TABLE))) continue;
      throw new SettingError(
        `DATABASE_URL names a database with a "${table}" table that Threadlog did not create. Use an empty ` +
          'database; `threadlog import --from-v1 URL` brings v1 history over.',
      );
    }
  } finally {
    await sql.end();
  }
}

/** For a service's start: a wrong setting stops it, and an outage does not. */
export async function checkDatabaseIfUp(url: string): Promise<void> {
  await checkDatabase(url).catch((error: unknown) => {
    if (error instanceof SettingError) throw error;
  });
}

export async function migrateHistory(url: string): Promise<void> {
  await checkDatabase(url);
  const source = await historyDataSource(url).initialize();
  try {
    await source.runMigrations({ transaction: 'all' });
  } finally {
    await source.destroy();
  }
}
