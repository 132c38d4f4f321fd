import { difference } from 'es-toolkit/array';
import { escapeIdentifier } from 'pg';
import { ownTable } from './database';
import type { ProjectedTable, Projection, Sql } from './projection';

/** A live table and its copy. Every name but `name` is quoted for SQL. */
export interface TablePair {
  name: string;
  live: string;
  copy: string;
  key: string[];
  columns: string[];
  conversationColumn?: string;
}

interface Described {
  live: string;
  key: string[];
  columns: string[];
  required: string[];
  foreignKeys: string[];
}

/**
 * Creates an empty temporary table like each of the projection's. For this session alone they hide the live
 * tables from unqualified names, and they go with the session however it ends.
 */
export async function createCopies(sql: Sql, projection: Projection): Promise<TablePair[]> {
  const pairs: TablePair[] = [];
  const statements: string[] = [];
  for (const table of projection.tables) {
    const { live, key, columns, required, foreignKeys } = await describe(sql, table, projection);
    const copy = `pg_temp.${escapeIdentifier(table.name)}`;
    statements.push(`CREATE TABLE ${copy} (${[`LIKE ${live} INCLUDING ALL`, ...foreignKeys].join()})`);
    pairs.push({
      name: table.name,
      live,
      copy,
      key: key.map(escapeIdentifier),
      columns: difference(columns, table.backgroundColumns ?? []).map(escapeIdentifier),
      // A row with none would be outside every scope.
      conversationColumn: required.includes(table.conversationColumn)
        ? escapeIdentifier(table.conversationColumn)
        : undefined,
    });
  }
  await sql.query(statements.join(';'));
  return pairs;
}

async function describe(sql: Sql, { name }: ProjectedTable, projection: Projection): Promise<Described> {
  const { rows } = await sql.query<Described>(
    `SELECT format('%s.%I', relnamespace::regnamespace, relname) AS live,
       ARRAY(SELECT attname::text FROM pg_attribute JOIN pg_index ON indrelid = attrelid
             WHERE attrelid = t.oid AND indisprimary AND attnum = ANY(indkey) ORDER BY attnum) AS key,
       ARRAY(SELECT attname::text FROM pg_attribute
             WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
             ORDER BY attnum) AS columns,
       ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = t.oid AND attnotnull) AS required,
       ARRAY(SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = t.oid AND contype = 'f'
             AND confrelid IN (SELECT ${ownTable('own')} FROM unnest($2::text[]) own)) AS "foreignKeys"
     FROM pg_class t WHERE t.oid = ${ownTable('$1')}`,
    [name, projection.tables.map((table) => table.name)],
  );
  const [described] = rows;
  if (!described) throw new Error(`The table "${name}" is missing. Run \`${projection.rebuildCommand}\`.`);
  if (described.key.length === 0) throw new Error(`The table "${name}" has no primary key. Give it one.`);
  return described;
}
