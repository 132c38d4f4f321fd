import { checkpointMove } from './checkpoint';
import type { Move } from './checkpoint';
import { ADMITTED } from './projection';
import type { Commit, Inserts, Sql, Statement } from './projection';

/** A rebuild or another instance has changed the checkpoint. Nothing of the batch was written. */
export class CheckpointMovedError extends Error {
  override name = 'CheckpointMovedError';
}

/** `admission` is a statement that gives one row if the inserts are to be made, and else none. */
function afterAdmission(name: string, admission: string, { parts }: Inserts): Statement {
  return { name, text: `WITH ${ADMITTED} AS (${admission}), ${parts} SELECT FROM ${ADMITTED}` };
}

/** For a caller that has a transaction open, and ends it. */
export function withinTransaction(sql: Sql): Commit {
  return {
    // Not prepared: PostgreSQL would keep a plan that it made while a replay's tables were small.
    read: ({ text }, values) => sql.query(text, values),
    transaction: () => Promise.resolve(sql),
    async insert(inserts) {
      await sql.query(afterAdmission(inserts.name, 'SELECT', inserts), inserts.values);
    },
  };
}

/**
 * Commits a batch together with a compare-and-set of the checkpoint. Round trips are much of a small batch's cost,
 * so one that needs no transaction is a single statement. Its methods throw CheckpointMovedError if the set fails.
 */
export class CheckpointCommit implements Commit {
  private opening?: Promise<Sql>;
  private isCommitted = false;

  constructor(
    private readonly sql: Sql,
    private readonly move: Move,
  ) {}

  read<Row>(statement: Statement, values: unknown[]): Promise<{ rows: Row[] }> {
    return this.sql.query(statement, values);
  }

  transaction(): Promise<Sql> {
    this.opening ??= this.open();
    return this.opening;
  }

  async insert(inserts: Inserts): Promise<void> {
    if (this.opening) return withinTransaction(await this.opening).insert(inserts);
    this.assertUncommitted();
    this.isCommitted = true;
    const { text, values } = checkpointMove(this.move, inserts.values.length);
    const statement = afterAdmission(`move and ${inserts.name}`, text, inserts);
    const { rows } = await this.sql.query(statement, [...inserts.values, ...values]);
    if (rows.length === 0) throw new CheckpointMovedError();
  }

  /** Called when the writer is done. */
  async finish(): Promise<void> {
    if (this.isCommitted) return;
    await this.transaction();
    await this.sql.query('COMMIT');
  }

  private async open(): Promise<Sql> {
    this.assertUncommitted();
    const { sql } = this;
    const { text, values } = checkpointMove(this.move);
    await sql.query('BEGIN');
    const { rows } = await sql.query({ name: 'move checkpoint', text }, values);
    if (rows.length > 0) return sql;
    await sql.query('ROLLBACK');
    throw new CheckpointMovedError();
  }

  private assertUncommitted(): void {
    if (this.isCommitted)
      throw new Error('A writer with more than one write must open the transaction first.');
  }
}
