import { Client, DatabaseError } from 'pg';
import type { ClientConfig } from 'pg';
import { messageOf, SettingError } from '@threadlog/service';
import type { Sql } from './projection';

const CONNECT_TIMEOUT_MS = 2000;
const WRONG_ADDRESS = /^(28|3D)/;

/**
 * A lost connection also fails the next query, which is where it is handled. Its error event would end the
 * process if nothing listened, and nothing does while a pool hands the connection from one user to the next.
 */
export class QuietClient extends Client {
  constructor(config?: ClientConfig) {
    super(config);
    this.on('error', () => {});
  }
}

export async function connectDatabase(url: string, applicationName: string): Promise<Client> {
  const client = new QuietClient({
    connectionString: url,
    application_name: applicationName,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    keepAlive: true,
  });
  try {
    await client.connect();
    return client;
  } catch (error) {
    if (error instanceof DatabaseError && WRONG_ADDRESS.test(error.code ?? '')) {
      throw new SettingError(
        `PostgreSQL refused DATABASE_URL: ${error.message}. Correct its user, password or database.`,
      );
    }
    throw new Error(`Cannot reach PostgreSQL (${messageOf(error)}). Check DATABASE_URL and the server.`, {
      cause: error,
    });
  }
}

/** Whether PostgreSQL refused the values themselves, so that trying again cannot help. */
export function isBadData(error: unknown): error is DatabaseError {
  return error instanceof DatabaseError && /^(22|23|54)/.test(error.code ?? '');
}

export async function tableExists(sql: Sql, table: string): Promise<boolean> {
  const { rows } = await sql.query<{ found: boolean }>('SELECT to_regclass($1) IS NOT NULL AS found', [
    table,
  ]);
  return rows[0]?.found === true;
}
