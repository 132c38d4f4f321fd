import { ADMITTED } from '@threadlog/projection';
import type { Commit, Inserts } from '@threadlog/projection';
import type { Table, TurnRow } from '../entities';
import type { RowChange, Removal } from '../rows/view';
import { columnArray, unnested } from './column-arrays';
import { copyInputs, LEFT_OUT, needsCopy } from './long-inputs';
import { removeRows } from './remove-rows';
import { TABLES } from './tables';
import type { TableShape } from './tables';

/** The net effect of a batch on one conversation: the last version of each row. */
export class RowChanges {
  erased = false;
  readonly rows = new Map<Table, Map<string, object>>();
  readonly removals: Removal[] = [];
  readonly inputsToCopy: TurnRow[] = [];

  constructor(readonly conversationId: string) {}

  add(change: RowChange): void {
    if (change.table === 'all') {
      this.erased = true;
      this.rows.clear();
      return;
    }
    if ('upTo' in change) {
      this.removals.push(change);
      return;
    }
    const rows = this.rows.get(change.table) ?? new Map<string, object>();
    this.rows.set(change.table, rows);
    rows.set(change.table === 'conversation_heads' ? '' : change.row.id, change.row);
    if (change.table === 'turns' && needsCopy(change.row)) this.leaveInputOut(change.row);
  }

  /** A turn's `user` row is added before the row that says that it has completed. */
  private leaveInputOut(turn: TurnRow): void {
    const messages = this.rows.get('conversation_messages');
    messages?.set(turn.user_message_id, { ...messages.get(turn.user_message_id), content: LEFT_OUT });
    this.inputsToCopy.push(turn);
  }
}

export async function writeRows(commit: Commit, batch: readonly RowChanges[]): Promise<void> {
  const upserts = upsertsOf(batch);
  const inputsToCopy = batch.flatMap((changes) => changes.inputsToCopy);
  if (inputsToCopy.length === 0 && batch.every(({ erased, removals }) => !erased && removals.length === 0))
    return upserts && commit.insert(upserts);

  const sql = await commit.transaction();
  const erased = batch.filter((changes) => changes.erased).map((changes) => changes.conversationId);
  for (const { name, conversationColumn } of erased.length > 0 ? TABLES : []) {
    await sql.query(`DELETE FROM ${name} WHERE ${conversationColumn} = ANY($1)`, [erased]);
  }
  if (upserts) await commit.insert(upserts);
  await copyInputs(sql, inputsToCopy);
  for (const { conversationId, removals } of batch) {
    for (const removal of removals) await removeRows(sql, conversationId, removal);
  }
}

/** One statement for all tables, since round trips are most of a small batch's cost. */
function upsertsOf(batch: readonly RowChanges[]): Inserts | undefined {
  const rowsByTable = new Map<Table, object[]>(TABLES.map(({ name }) => [name, []]));
  for (const changes of batch) {
    for (const [table, rows] of changes.rows)
      for (const row of rows.values()) rowsByTable.get(table)?.push(row);
  }
  const written = TABLES.filter(({ name }) => rowsByTable.get(name)?.length);
  if (written.length === 0) return undefined;
  return {
    name: `write ${written.map((table) => TABLES.indexOf(table)).join(' ')}`,
    parts: upsertAll(written),
    values: written.flatMap((table) => columnArrays(table, rowsByTable.get(table.name) ?? [])),
  };
}

function columnArrays({ types }: TableShape, rows: object[]): (string | null)[][] {
  return [...types].map(([column, type]) =>
    columnArray(
      type,
      rows.map((row) => (row as Record<string, unknown>)[column]),
    ),
  );
}

function upsertAll(tables: TableShape[]): string {
  let parameters = 0;
  const parts = tables.map((table) => {
    const values = [...table.types.values()].map((type, at) => unnested(type, parameters + at + 1));
    parameters += values.length;
    return `${table.name}_written AS (${upsert(table, values)})`;
  });
  return parts.join(', ');
}

/** Arrays that are unnested side by side in a SELECT list are read in step, and none is copied first. */
function upsert({ name, types, key, fixedColumns }: TableShape, values: string[]): string {
  const columns = [...types.keys()];
  const updates = columns
    .filter((column) => !key.includes(column) && !fixedColumns.includes(column))
    .map((column) => `${column} = excluded.${column}`);
  return `INSERT INTO ${name} (${columns.join()}) SELECT ${values.join()} FROM ${ADMITTED}
          ON CONFLICT (${key.join()}) DO UPDATE SET ${updates.join()}`;
}
