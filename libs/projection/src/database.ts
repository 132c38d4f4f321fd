import { DatabaseError } from 'pg';
import type { ClientConfig } from 'pg';
import { messageOf } from '@threadlog/log';
import { SettingError } from '@threadlog/service/environment';
import { WorkingClient } from './clients';
import { refuseOtherEncodings, refuseSharedSessions } from './fitness';
import type { Sql } from './projection';
import { standardise } from './session-settings';
import { routesOf } from './tls';
import type { Route } from './tls';

const CONNECT_TIMEOUT_MS = 5000;
const WRONG_ADDRESS = /^(28|3D)/;
const NOT_ADMITTED = '28000';

/** Connects by the first of the URL's routes that the server admits. It throws `pg`'s own errors. */
export async function openClient(
  url: string,
  options: ClientConfig,
): Promise<{ client: WorkingClient; route: Route }> {
  const open = async (route: Route) => {
    const client = new WorkingClient({ connectionTimeoutMillis: CONNECT_TIMEOUT_MS, ...options, ...route });
    try {
      await client.connect();
      await client.identify();
      return { client, route };
    } catch (error) {
      client.connection.stream.destroy();
      throw error;
    }
  };
  const [first, second] = routesOf(url);
  return open(first).catch((error: unknown) => {
    const wantsTheOther =
      error instanceof DatabaseError
        ? error.code === NOT_ADMITTED
        : messageOf(error).includes('does not support SSL');
    if (second && wantsTheOther) return open(second);
    throw error;
  });
}

/** The check takes a second connection, so a process makes it once for each URL. */
const urlsWithOwnSessions = new Set<string>();

/** As `openClient`, for the database of the tables: it refuses one that is unfit, and gives the session its settings. */
async function openSession(url: string, options: ClientConfig): ReturnType<typeof openClient> {
  const { client, route } = await openClient(url, options);
  try {
    if (!urlsWithOwnSessions.has(url)) {
      const { client: other } = await openClient(url, { application_name: 'threadlog check' });
      await refuseSharedSessions([client, other]).finally(() => other.end());
      urlsWithOwnSessions.add(url);
    }
    await standardise(client, 'session');
    await refuseOtherEncodings(client);
    return { client, route };
  } catch (error) {
    await client.end();
    throw error;
  }
}

/** For a pool, which can be given only one. It throws a SettingError for a database that is unfit. */
export async function admittedRoute(url: string): Promise<Route> {
  const { client, route } = await openSession(url, { application_name: 'threadlog' });
  await client.end();
  return route;
}

/** With `pipeline`, a query is sent without waiting for the answers to those before it. */
export async function connectDatabase(
  url: string,
  applicationName: string,
  options?: Pick<ClientConfig, 'pipeline'>,
): Promise<WorkingClient> {
  try {
    return (await openSession(url, { ...options, application_name: applicationName })).client;
  } catch (error) {
    if (error instanceof SettingError) throw error;
    if (error instanceof DatabaseError && WRONG_ADDRESS.test(error.code ?? '')) {
      throw new SettingError(
        `PostgreSQL refused DATABASE_URL: ${error.message}. Correct its user, password, database or sslmode.`,
      );
    }
    throw new Error(`Cannot reach PostgreSQL (${messageOf(error)}). Check DATABASE_URL and the server.`, {
      cause: error,
    });
  }
}

/** Ends the connection once `work` is done with it. */
export async function withConnection<T>(connecting: Promise<WorkingClient>, work: (sql: Sql) => Promise<T>) {
  const client = await connecting;
  return work(client).finally(() => client.end());
}

/** Whether PostgreSQL refused the values themselves, so that trying again cannot help. */
export function isBadData(error: unknown): error is DatabaseError {
  return error instanceof DatabaseError && /^(22|23|54)/.test(error.code ?? '');
}

/**
 * SQL for the schema that holds this installation's tables: the first of the search path. Later ones may hold
 * another installation's. `current_schema()` would not do, since a replay puts its temporary schema in front.
 */
export const OWN_SCHEMA = `(SELECT name FROM unnest(current_schemas(false)) WITH ORDINALITY path(name, place)
  WHERE name !~ '^pg_temp' ORDER BY place LIMIT 1)`;

/** SQL for the oid of one of this installation's tables, or null. `name` is SQL for its unquoted name. */
export const ownTable = (name: string) =>
  `to_regclass(quote_ident(${OWN_SCHEMA}) || '.' || quote_ident(${name}))`;

export async function tableExists(sql: Sql, table: string): Promise<boolean> {
  const { rows } = await sql.query<{ found: boolean }>(`SELECT ${ownTable('$1')} IS NOT NULL AS found`, [
    table,
  ]);
  return rows[0]?.found === true;
}
