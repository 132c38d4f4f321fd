import type { LogEntry } from '@threadlog/event-log';

/** A connection inside a transaction. Its queries run in the order given, and one need not wait for the last. */
export interface Sql {
  query<Row>(
    statement: string | { name: string; text: string },
    values?: unknown[],
  ): Promise<{ rows: Row[] }>;
}

export interface ProjectedTable {
  name: string;
  /** The column that says whose row it is, if the table has a column of that name. */
  conversationColumn: string;
}

/** Tables that are a function of the log. */
export interface Projection {
  /** Names its checkpoint and its lock. */
  name: string;
  /** Each has a primary key, and comes after the tables that it refers to. */
  tables: readonly ProjectedTable[];
  /** The command that rebuilds it, for messages. */
  rebuildCommand: string;
  /** PostgreSQL's settings for the projector's own session. A replay does not get them. */
  sessionSettings?: Record<string, string>;
  /** Creates or upgrades its tables. One instance at a time does this. Only a rebuild may drop any. */
  migrate(sql: Sql, purpose: 'project' | 'rebuild'): Promise<void>;
  /** Begins a pass over the log. What the writer remembers is dropped with it when a transaction fails. */
  createWriter(): BatchWriter;
}

/** Writes the rows for a batch, in the transaction that moves the checkpoint. Table names are unqualified. */
export type BatchWriter = (entries: readonly LogEntry[], sql: Sql) => Promise<void>;

/** A writer failed, but has learnt how to get past the same entries when a new writer is given them. */
export class TryAgainError extends Error {
  override name = 'TryAgainError';
}
