import type { DataSource, EntityManager } from 'typeorm';
import { isBadData } from '@threadlog/projection';
import type { Sql } from '@threadlog/projection';
import { messageOf } from '@threadlog/log';
import { openDataSource } from '../data-source';

export class DatabaseUnavailableError extends Error {
  override name = 'DatabaseUnavailableError';
}

/** Reads the history tables. It connects on first use, and again after a failure. */
export class HistoryDatabase {
  private source?: Promise<DataSource>;

  constructor(private readonly url: string) {}

  async read<T>(query: (db: EntityManager) => Promise<T>): Promise<T> {
    try {
      return await query((await this.connect()).manager);
    } catch (error) {
      const { driverError } = error as { driverError?: unknown };
      if (isBadData(driverError) || error instanceof TypeError) throw error;
      const message = `Cannot read the history (${messageOf(error)}). Check DATABASE_URL, the server and the projector.`;
      throw new DatabaseUnavailableError(message, { cause: error });
    }
  }

  /** Several queries that see the tables at one moment. */
  snapshot<T>(queries: (db: EntityManager) => Promise<T>): Promise<T> {
    return this.read((db) => db.transaction('REPEATABLE READ', queries));
  }

  async close(): Promise<void> {
    await this.source?.then(
      (source) => source.destroy(),
      () => {},
    );
  }

  private connect(): Promise<DataSource> {
    this.source ??= openDataSource(this.url, 'read').catch((error: unknown) => {
      this.source = undefined;
      throw error;
    });
    return this.source;
  }
}

/** For the queries that the projection lib has. */
export function asSql(db: EntityManager): Sql {
  return {
    query: async <Row>(statement: string | { text: string }, values?: unknown[]) => ({
      rows: await db.query<Row[]>(typeof statement === 'string' ? statement : statement.text, values),
    }),
  };
}
