import { OWN_SCHEMA } from './database';
import type { Sql } from './projection';

// Advisory locks are shared by a whole database, so each is keyed by the schema too.

const KEY = `hashtext(${OWN_SCHEMA}), hashtext($1)`;
const presence = (projection: string) => `instance ${projection}`;

export const sessionName = (projection: string, role: string) => `threadlog ${role} ${projection}`;

/** The lock is held until the session ends. */
export async function tryLock(sql: Sql, name: string): Promise<boolean> {
  const { rows } = await sql.query<{ locked: boolean }>(`SELECT pg_try_advisory_lock(${KEY}) AS locked`, [
    name,
  ]);
  return rows[0]?.locked === true;
}

/** Makes the session count as one of the projection's instances. */
export async function joinInstances(sql: Sql, projection: string): Promise<void> {
  await sql.query(`SELECT pg_advisory_lock_shared(${KEY})`, [presence(projection)]);
}

export async function countInstances(sql: Sql, name: string): Promise<{ active: number; standby: number }> {
  const { rows } = await sql.query<{ active: boolean }>(
    `SELECT bool_or(objid = hashtext($1)::oid) AS active FROM pg_locks
     WHERE locktype = 'advisory' AND objsubid = 2 AND granted
       AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
       AND classid = hashtext(${OWN_SCHEMA})::oid AND objid IN (hashtext($1)::oid, hashtext($2)::oid)
     GROUP BY pid`,
    [name, presence(name)],
  );
  const active = rows.filter((row) => row.active).length;
  return { active, standby: rows.length - active };
}
