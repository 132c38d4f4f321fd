import { getMetadataArgsStorage } from 'typeorm';
import type { ColumnOptions } from 'typeorm';
import { ENTITIES, TIME_COLUMNS } from '../entities';
import type { Table } from '../entities';

export interface TableShape {
  name: Table;
  /** Each column's type in SQL, by its name. */
  types: Map<string, string>;
  key: string[];
  conversationColumn: string;
  backgroundColumns: string[];
  /** A row that is written again leaves these as they are, so a long text is compressed and stored once. */
  fixedColumns: string[];
}

type Class = abstract new () => object;

function withBaseClasses(entity: Class): Class[] {
  const base = Object.getPrototypeOf(entity) as Class;
  return base === Function.prototype ? [entity] : [...withBaseClasses(base), entity];
}

export const TABLES: TableShape[] = Object.entries(ENTITIES).map(([name, entity]) => {
  const columns = getMetadataArgsStorage().filterColumns(withBaseClasses(entity));
  return {
    name: name as Table,
    types: new Map(columns.map(({ propertyName, options }) => [propertyName, typeOf(propertyName, options)])),
    key: columns.filter((column) => column.options.primary).map((column) => column.propertyName),
    conversationColumn: name === 'conversations' ? 'id' : 'conversation_id',
    backgroundColumns: name === 'search_texts' ? ['is_indexed'] : [],
    fixedColumns: name === 'turns' ? ['user_input'] : [],
  };
});

function typeOf(column: string, { type, array }: ColumnOptions): string {
  return TIME_COLUMNS.has(column) ? 'timestamptz' : `${type as string}${array ? '[]' : ''}`;
}
