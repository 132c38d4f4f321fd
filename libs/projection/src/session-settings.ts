import type { Sql } from './projection';

type Settings = Record<string, string>;

/**
 * A server, a database or a role may set these otherwise. `TimeZone` and the order of a date's parts are left alone,
 * since nothing here depends on them and a user's projection may.
 */
const STANDARD_SETTINGS: Settings = {
  // Limits that suit an application's queries would end a replay or a migration.
  statement_timeout: '0',
  lock_timeout: '0',
  idle_in_transaction_session_timeout: '0',
  idle_session_timeout: '0',
  transaction_timeout: '0',
  // At a stricter level, a write that has waited for the checkpoint's lock fails.
  default_transaction_isolation: 'read committed',
  // The forms that `pg` writes and reads.
  client_encoding: 'UTF8',
  DateStyle: 'ISO',
  IntervalStyle: 'postgres',
  extra_float_digits: '1',
  bytea_output: 'hex',
  standard_conforming_strings: 'on',
  array_nulls: 'on',
  // With a limit, a search leaves out matches at random.
  gin_fuzzy_search_limit: '0',
};

/** `transaction_timeout` is known only from PostgreSQL 17. */
const SET_THOSE_KNOWN =
  'SELECT set_config(key, value, $2) FROM json_each_text($1) WHERE current_setting(key, true) IS NOT NULL';

/** Gives the session, or only its open transaction, the settings that Threadlog's SQL is written for. */
export async function standardise(sql: Sql, scope: 'session' | 'transaction'): Promise<void> {
  const isLocal = scope === 'transaction';
  // On its own and first, since a short limit could end the longer statement.
  await sql.query(`SET ${isLocal ? 'LOCAL' : 'SESSION'} statement_timeout = 0`);
  await sql.query(SET_THOSE_KNOWN, [JSON.stringify(STANDARD_SETTINGS), isLocal]);
}

const SET_THOSE_OFFERED = `SELECT set_config(key, value, false) FROM json_each_text($1)
  WHERE NOT EXISTS (SELECT FROM pg_settings WHERE name = key AND value <> ALL(enumvals))`;

/** A choice that this server was built without is left out. */
export async function configure(sql: Sql, settings: Settings): Promise<void> {
  await sql.query(SET_THOSE_OFFERED, [JSON.stringify(settings)]);
}

/** Puts the earlier values back after `work`. If that throws, the session must end. */
export async function withSettings(sql: Sql, settings: Settings, work: () => Promise<void>): Promise<void> {
  const { rows: earlier } = await sql.query<{ name: string; value: string }>(
    'SELECT name, current_setting(name) AS value FROM unnest($1::text[]) name',
    [Object.keys(settings)],
  );
  await configure(sql, settings);
  await work();
  await configure(sql, Object.fromEntries(earlier.map(({ name, value }) => [name, value])));
}
