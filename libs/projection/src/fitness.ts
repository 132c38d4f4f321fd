import { SettingError } from '@threadlog/service/environment';
import type { WorkingClient } from './clients';
import type { Sql } from './projection';

const ROUNDS = 3;

/**
 * A pooler does not tell its mode, so two clients take turns to ask which session they have. In session mode each
 * keeps its own. Otherwise a pooler hands out the session that was last freed, which the two then share, or the one
 * that has rested longest, which changes between a client's two questions. Asking leaves a shared session as it was.
 */
export async function refuseSharedSessions(clients: [WorkingClient, WorkingClient]): Promise<void> {
  const [first, second] = clients;
  const seen = new Map(clients.map((client) => [client, new Set<string>()]));
  for (let round = 0; round < ROUNDS; round++) {
    for (const client of [first, first, second, second]) {
      const { pid, started } = await client.identify();
      seen.get(client)?.add(`${pid} ${started}`);
    }
  }
  const sessions = [...seen.values()].flatMap((ofClient) => [...ofClient]);
  const eachKeptItsOwn = sessions.length === 2 && sessions[0] !== sessions[1];
  if (eachKeptItsOwn) return;
  throw new SettingError(
    'DATABASE_URL leads to a pooler in transaction or statement mode, which loses the locks, settings and temporary ' +
      'tables of a session. Connect to PostgreSQL directly, or through a pooler in session mode (for PgBouncer, ' +
      'pool_mode = session).',
  );
}

export async function refuseOtherEncodings(sql: Sql): Promise<void> {
  const { rows } = await sql.query<{ server_encoding: string }>('SHOW server_encoding');
  const encoding = rows[0]?.server_encoding;
  if (encoding === 'UTF8') return;
  throw new SettingError(
    `DATABASE_URL names a database with the encoding ${encoding}, which cannot hold or search every text. Make one ` +
      `with "CREATE DATABASE name ENCODING 'UTF8' LOCALE 'C' TEMPLATE template0", and name that; the projector ` +
      'fills it from the log.',
  );
}
