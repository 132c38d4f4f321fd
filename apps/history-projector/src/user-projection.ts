import { DatabaseError } from 'pg';
import { isTombstone, sequenceOf, traceOf } from '@threadlog/log';
import type { StoredEvent } from '@threadlog/log';
import { isKnownEvent } from '@threadlog/events';
import type { ThreadlogEvent } from '@threadlog/events';
import { storableText } from '@threadlog/history';
import { forgetCheckpoint, ownTable } from '@threadlog/projection';
import type { BatchWriter, ProjectedTable, Projection, Sql } from '@threadlog/projection';
import type { ProjectionDefinition, ProjectionSql } from '@threadlog/sdk';
import { SettingError } from '@threadlog/service/environment';
import type { Logger } from '@threadlog/service';

type Handler = (event: ThreadlogEvent, sql: ProjectionSql) => unknown;

const CONVERSATION_COLUMN = 'conversation_id';

/** Runs a `defineProjection`. A handler that throws stops it at that event, so that no total is silently short. */
export class UserProjection implements Projection {
  readonly name: string;
  readonly tables: ProjectedTable[];
  readonly rebuildCommand: string;

  constructor(
    private readonly definition: ProjectionDefinition,
    file: string,
    private readonly logger: Logger,
  ) {
    this.name = definition.name;
    this.tables = Object.keys(definition.tables).map((name) => ({
      name,
      conversationColumn: CONVERSATION_COLUMN,
    }));
    this.rebuildCommand = `threadlog rebuild --projection ${file}`;
  }

  async migrate(sql: Sql): Promise<void> {
    const { tables, setup } = this.definition;
    await sql.query('BEGIN');
    const created: boolean[] = [];
    for (const [table, columns] of Object.entries(tables))
      created.push(await this.ensure(sql, table, columns));
    if (created.every(Boolean)) await forgetCheckpoint(sql, this.name);
    if (setup) await sql.query(setup);
    await sql.query('COMMIT');
  }

  createWriter(): BatchWriter {
    return async (entries, commit, readAhead) => {
      const sql = await commit.transaction();
      readAhead?.();
      const forHandlers: ProjectionSql = { query: (text, values) => sql.query(text, values?.map(storable)) };
      for (const entry of entries) {
        if ('event' in entry) await this.handle(entry, forHandlers);
        else {
          const ids = { projection: this.name, conversation_id: entry.conversationId };
          this.logger.warn(ids, `Skipped event ${sequenceOf(entry.cursor)}: ${entry.problem}.`);
        }
      }
      // After an error that a handler caught, COMMIT would roll the batch back without saying so.
      await sql.query('SELECT 1');
    };
  }

  /** True if it had to create the table. A rebuild deletes rows, so a table that is not ours is refused. */
  private async ensure(sql: Sql, table: string, columns: string): Promise<boolean> {
    const mark = `threadlog projection ${this.name}`;
    const { rows } = await sql.query<{ comment: string | null }>(
      `SELECT obj_description(oid, 'pg_class') AS comment FROM pg_class WHERE oid = ${ownTable('$1')}`,
      [table],
    );
    if (rows[0]?.comment?.split('\n')[0] === mark) return false;
    if (rows[0]) {
      throw new SettingError(
        `The table "${table}" exists, and its comment does not begin with the line "${mark}", so this ` +
          'projection did not create it. Use another name.',
      );
    }
    await sql.query(`CREATE TABLE "${table}" (${columns}\n); COMMENT ON TABLE "${table}" IS '${mark}'`);
    const keys = await sql.query('SELECT FROM pg_index WHERE indrelid = $1::regclass AND indisprimary', [
      `"${table}"`,
    ]);
    if (keys.rows.length === 0)
      throw new SettingError(`The table "${table}" has no primary key. Give it one.`);
    return true;
  }

  private async handle(entry: StoredEvent, sql: ProjectionSql): Promise<void> {
    const { event, cursor, conversationId } = entry;
    if (!isKnownEvent(event)) return;
    try {
      await (this.definition.on[event.type] as Handler | undefined)?.(event, sql);
      if (isTombstone(entry)) await this.erase(conversationId, sql);
    } catch (error) {
      throw new Error(
        `The projection "${this.name}" failed at event ${sequenceOf(cursor)}, a ${event.type}: ${causeOf(error)}`,
        {
          cause: error,
        },
      );
    }
  }

  private async erase(conversationId: string, sql: ProjectionSql): Promise<void> {
    for (const { name } of this.tables.toReversed()) {
      const { rows } = await sql.query(
        'SELECT FROM pg_attribute WHERE attrelid = $1::regclass AND attname = $2',
        [`"${name}"`, CONVERSATION_COLUMN],
      );
      if (rows.length > 0)
        await sql.query(`DELETE FROM "${name}" WHERE ${CONVERSATION_COLUMN} = $1`, [conversationId]);
    }
  }
}

/** SQLSTATEs for a missing privilege, column, function or table. Their messages quote only names. */
const ABOUT_THE_SCHEMA = ['42501', '42703', '42883', '42P01'];

/** It goes to the log, and any other message of a handler or the server may quote an event. */
function causeOf(error: unknown): string {
  if (!(error instanceof DatabaseError)) return traceOf(error);
  if (ABOUT_THE_SCHEMA.includes(error.code ?? '')) return error.message;
  return [`SQLSTATE ${error.code}`, error.constraint, error.column].filter(Boolean).join(', ');
}

/** PostgreSQL holds neither NUL nor half a surrogate pair, and one in a user's message must not stop a projection. */
function storable(value: unknown): unknown {
  if (typeof value === 'string') return storableText(value);
  if (Array.isArray(value)) return value.map(storable);
  if (typeof value !== 'object' || value === null || Object.getPrototypeOf(value) !== Object.prototype)
    return value;
  return Object.fromEntries(Object.entries(value).map((pair) => pair.map(storable) as [string, unknown]));
}
