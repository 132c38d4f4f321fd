import type { Sql } from './projection';

type Settings = Record<string, string>;

export async function configure(sql: Sql, settings: Settings): Promise<void> {
  await sql.query('SELECT set_config(key, value, false) FROM json_each_text($1)', [JSON.stringify(settings)]);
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
