import { ADMITTED } from '@threadlog/projection';
import type { Commit, Inserts } from '@threadlog/projection';
import type { FeedbackRow, Table, TurnRow } from '../entities';
import { ratingKey, removes } from '../rows/ratings';
import type { Amendment, RatingRemoval, RowChange, Removal } from '../rows/view';
import { amendRows } from './amend-rows';
import { columnArray, unnested } from './column-arrays';
import { copyInputs, LEFT_OUT, needsCopy } from './long-inputs';
import { removeRatings, removeRows } from './remove-rows';
import { TABLES } from './tables';
import type { TableShape } from './tables';

/** The net effect of a batch on one conversation: the last version of each row. */
export class RowChanges {
  erased = false;
  readonly rows = new Map<Table, Map<string, object>>();
  readonly removals: Removal[] = [];
  readonly ratingRemovals: RatingRemoval[] = [];
  readonly amendments: Amendment[] = [];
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
    if ('ratingOf' in change) {
      this.removeRating(change);
      return;
    }
    if (!('row' in change)) {
      this.amendments.push(change);
      return;
    }
    const rows = this.rows.get(change.table) ?? new Map<string, object>();
    this.rows.set(change.table, rows);
    const row = change.table === 'turns' ? this.withFirstInput(change.row) : change.row;
    rows.set(keyOf(change), row);
    if (change.table === 'turns' && needsCopy(change.row)) this.leaveInputOut(change.row);
  }

  /** The stored ratings go before the batch's rows are written, so a rating that follows its removal stays. */
  private removeRating(removal: RatingRemoval): void {
    this.ratingRemovals.push(removal);
    const rows = this.rows.get('turn_feedback');
    for (const [key, row] of rows ?? []) if (removes(removal, row as FeedbackRow)) rows?.delete(key);
  }

  /** A turn is inserted with its first message alone, since amendments add its steers. */
  private withFirstInput(turn: TurnRow): TurnRow {
    const earlier = turn.steers && (this.rows.get('turns')?.get(turn.id) as TurnRow | undefined);
    return earlier ? { ...turn, user_input: earlier.user_input } : turn;
  }

  /** Whether all that it needs is to insert or replace rows. */
  get isPlain(): boolean {
    const others = [this.removals, this.ratingRemovals, this.amendments, this.inputsToCopy];
    return !this.erased && others.every(({ length }) => length === 0);
  }

  /** A turn's `user` row is added before the row that says that it has completed. */
  private leaveInputOut(turn: TurnRow): void {
    const messages = this.rows.get('conversation_messages');
    messages?.set(turn.user_message_id, { ...messages.get(turn.user_message_id), content: LEFT_OUT });
    this.inputsToCopy.push(turn);
  }
}

function keyOf({ table, row }: Extract<RowChange, { row: object }>): string {
  if (table === 'conversation_heads') return '';
  return table === 'turn_feedback' ? ratingKey(row) : row.id;
}

export async function writeRows(commit: Commit, batch: readonly RowChanges[]): Promise<void> {
  const upserts = upsertsOf(batch);
  if (batch.every(({ isPlain }) => isPlain)) return upserts && commit.insert(upserts);

  const sql = await commit.transaction();
  const erased = batch.filter((changes) => changes.erased).map((changes) => changes.conversationId);
  for (const { name, conversationColumn } of erased.length > 0 ? TABLES : []) {
    await sql.query(`DELETE FROM ${name} WHERE ${conversationColumn} = ANY($1)`, [erased]);
  }
  for (const { conversationId, ratingRemovals } of batch) {
    for (const removal of ratingRemovals) await removeRatings(sql, conversationId, removal);
  }
  if (upserts) await commit.insert(upserts);
  for (const { conversationId, amendments } of batch) {
    for (const amendment of amendments) await amendRows(sql, conversationId, amendment);
  }
  const inputsToCopy = batch.flatMap((changes) => changes.inputsToCopy);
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
