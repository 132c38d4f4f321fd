import type { Cursor, LogEntry } from '@threadlog/log';

/** PostgreSQL prepares it once, under its name. */
export interface Statement {
  name: string;
  text: string;
}

/** A connection. Its queries run in the order given, and one need not wait for the last. */
export interface Sql {
  query<Row>(statement: string | Statement, values?: unknown[]): Promise<{ rows: Row[] }>;
}

export interface ProjectedTable {
  name: string;
  /** The column that says whose row it is, if the table has a column of that name. */
  conversationColumn: string;
  /** Columns that say how far `workInBackground` has got. Each has a default, and a replay ignores them. */
  backgroundColumns?: string[];
}

/** Tables that are a function of the log. */
export interface Projection {
  /** Names its checkpoint and its lock. */
  name: string;
  /** Each has a primary key, and comes after the tables that it refers to. */
  tables: readonly ProjectedTable[];
  /** The command that rebuilds it, for messages. */
  rebuildCommand: string;
  /** PostgreSQL's settings for the session in which its writer runs, the projector's or a replay's. */
  sessionSettings?: Record<string, string>;
  /** After NATS has restarted, engines wait until its checkpoint has been compared with the log. */
  witnessesLog?: boolean;
  /** Called, perhaps often, while its tables have events that the log has lost. */
  afterLogLoss?(sql: Sql, tablesEnd: { cursor: Cursor }): Promise<void>;
  /** Creates or upgrades its tables. One instance at a time does this. Only a rebuild may drop any. */
  migrate(sql: Sql, purpose: 'project' | 'rebuild'): Promise<void>;
  /** Work that no batch waits for. The active instance does it until `signal` aborts. It never throws. */
  workInBackground?(signal: AbortSignal): Promise<void>;
  /** Begins a pass over the log. What the writer remembers is dropped with it when a transaction fails. */
  createWriter(): BatchWriter;
}

/**
 * Writes the rows for a batch. Table names are unqualified. It calls `readAhead` once it will mostly wait for
 * PostgreSQL: to decode the next batch any earlier would hold up the rows of this one, and leave PostgreSQL idle.
 */
export type BatchWriter = (
  entries: readonly LogEntry[],
  commit: Commit,
  readAhead?: () => void,
) => Promise<void>;

/** A writer's way to the database. What it writes is stored together with the batch's checkpoint, or not at all. */
export interface Commit {
  /** It opens no transaction. If a rebuild changes the rows that it gave, the batch is not stored. */
  read<Row>(statement: Statement, values: unknown[]): Promise<{ rows: Row[] }>;
  /** Opens the batch's transaction, unless it is open. */
  transaction(): Promise<Sql>;
  /** Unless the transaction is open, this commits the batch, so it must be the writer's only write. */
  insert(inserts: Inserts): Promise<void>;
}

/** In `Inserts`, a table with one row if the batch may be written, and else none. */
export const ADMITTED = 'admitted';

export interface Inserts {
  /** The same parts always have the same name. */
  name: string;
  /** The parts of a WITH clause. Each is an INSERT of rows that it selects from `ADMITTED`. */
  parts: string;
  values: unknown[];
}

/** A writer failed, but has learnt how to get past the same entries when a new writer is given them. */
export class TryAgainError extends Error {
  override name = 'TryAgainError';
}
