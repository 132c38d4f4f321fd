import { escapeLiteral } from 'pg';
import type { TablePair } from './catalog';
import type { Sql } from './projection';

/** Rows that the live table lacks, has but should not, and has with other values. */
export interface Counts {
  missing: number;
  extra: number;
  changed: number;
}

export interface Difference {
  table: string;
  key: Record<string, unknown>;
  kind: keyof Counts;
  /** Of a changed row, those that differ. */
  columns: string[];
}

/** The only conversations to look at; undefined for all. It does not narrow a table without their column. */
export type Scope = string[] | undefined;

/** Past this many conversations, it is quicker to go through whole tables. */
export const MAX_SCOPE = 10_000;

const of = (alias: string, columns: string[]) => columns.map((column) => `${alias}.${column}`).join();

function within(scope: Scope, { conversationColumn }: TablePair, alias: string): string {
  if (!scope || !conversationColumn) return 'true';
  const array = `{${scope.map((id) => JSON.stringify(id)).join()}}`;
  return `${alias}.${conversationColumn} = ANY(${escapeLiteral(array)})`;
}

const sameKey = ({ key }: TablePair) => key.map((column) => `live.${column} = copy.${column}`).join(' AND ');

/** As text, since some types have no equality, and others call 1.0 and 1.00 equal. */
const differs = ({ columns }: TablePair) =>
  `ROW(${of('live', columns)})::text <> ROW(${of('copy', columns)})::text`;

function differingRows(table: TablePair, scope: Scope): string {
  return `FROM (SELECT * FROM ${table.live} t WHERE ${within(scope, table, 't')}) live
          FULL JOIN (SELECT * FROM ${table.copy} t WHERE ${within(scope, table, 't')}) copy ON ${sameKey(table)}
          WHERE ${differs(table)}`;
}

/** The conversations that have a differing row. */
export async function differingConversations(sql: Sql, tables: TablePair[]): Promise<Scope> {
  const ids = new Set<string>();
  for (const table of tables) {
    const column = table.conversationColumn;
    if (!column) continue;
    const { rows } = await sql.query<{ live: string | null; copy: string | null }>(
      `SELECT DISTINCT live.${column}::text AS live, copy.${column}::text AS copy
       ${differingRows(table, undefined)} LIMIT ${MAX_SCOPE + 1}`,
    );
    for (const id of rows.flatMap(({ live, copy }) => [live, copy])) if (id !== null) ids.add(id);
    if (Math.max(ids.size, rows.length) > MAX_SCOPE) return undefined;
  }
  return [...ids];
}

/** Counts a table's differing rows, and names the first of them by their keys, never their values. */
export async function listDifferences(sql: Sql, table: TablePair, scope: Scope, limit: number) {
  const { name, key, columns } = table;
  const { rows } = await sql.query<Omit<Difference, 'table'> & Counts>(
    `SELECT key, kind, CASE kind WHEN 'changed' THEN columns ELSE '{}' END AS columns,
            ${['missing', 'extra', 'changed'].map((kind) => `(count(*) FILTER (WHERE kind = '${kind}') OVER ())::float8 AS ${kind}`).join()}
     FROM (
       SELECT (SELECT to_jsonb(k) FROM (SELECT ${key.map((part) => `coalesce(live.${part}, copy.${part}) AS ${part}`).join()}) k) AS key,
              CASE WHEN live.${key[0]} IS NULL THEN 'missing' WHEN copy.${key[0]} IS NULL THEN 'extra' ELSE 'changed' END AS kind,
              array_remove(ARRAY[${columns.map(nameIfDiffering).join()}], NULL) AS columns
       ${differingRows(table, scope)}
     ) differing ORDER BY key LIMIT ${limit}`,
  );
  const { missing = 0, extra = 0, changed = 0 } = rows[0] ?? {};
  return {
    counts: { missing, extra, changed },
    differences: rows.map(({ key, kind, columns }): Difference => ({ table: name, key, kind, columns })),
  };
}

function nameIfDiffering(column: string): string {
  const name = `(parse_ident(${escapeLiteral(column)}))[1]`;
  return `CASE WHEN live.${column}::text IS DISTINCT FROM copy.${column}::text THEN ${name} END`;
}

/** Makes the live tables match their copies row by row, so that views, grants and readers are undisturbed. */
export async function applyDifferences(sql: Sql, tables: TablePair[], scope: Scope) {
  const count = async (statement: string) => {
    const { rows } = await sql.query<{ count: number }>(
      `WITH done AS (${statement} RETURNING 1) SELECT count(*)::float8 FROM done`,
    );
    return rows[0]?.count ?? 0;
  };
  const extra = new Map<TablePair, number>();
  for (const table of tables.toReversed()) {
    const statement = `DELETE FROM ${table.live} live WHERE ${within(scope, table, 'live')}
                       AND NOT EXISTS (SELECT FROM ${table.copy} copy WHERE ${sameKey(table)})`;
    extra.set(table, await count(statement));
  }
  const counts: Record<string, Counts> = {};
  for (const table of tables) {
    const { live, copy, columns } = table;
    const inScope = within(scope, table, 'copy');
    const changed = await count(
      `UPDATE ${live} live SET (${columns.join()}) = ROW(${of('copy', columns)})
       FROM ${copy} copy WHERE ${inScope} AND ${sameKey(table)} AND ${differs(table)}`,
    );
    const missing = await count(
      `INSERT INTO ${live} (${columns.join()}) SELECT ${of('copy', columns)} FROM ${copy} copy
       WHERE ${inScope} AND NOT EXISTS (SELECT FROM ${live} live WHERE ${sameKey(table)})`,
    );
    counts[table.name] = { missing, extra: extra.get(table) ?? 0, changed };
  }
  return counts;
}
