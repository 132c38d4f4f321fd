import type { LogEntry } from '@threadlog/event-log';

/** A connection inside a transaction. */
export interface Sql {
  query<Row>(
    statement: string | { name: string; text: string },
    values?: unknown[],
  ): Promise<{ rows: Row[] }>;
}

/** Tables that are a function of the log. */
export interface Projection {
  /** Names its checkpoint and its lock. */
  name: string;
  /** Creates or upgrades its tables. One instance at a time does this. */
  migrate(): Promise<void>;
  /** Begins a pass over the log. What the writer remembers is dropped with it when a transaction fails. */
  createWriter(): BatchWriter;
}

/** Writes the rows for a batch, in the transaction that moves the checkpoint. Table names are unqualified. */
export type BatchWriter = (entries: readonly LogEntry[], sql: Sql) => Promise<void>;
