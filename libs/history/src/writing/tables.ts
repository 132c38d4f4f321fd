import { getMetadataArgsStorage } from 'typeorm';
import { ENTITIES } from '../entities';
import type { Table } from '../entities';

export interface TableShape {
  name: Table;
  columns: string[];
  key: string[];
  conversationColumn: string;
}

export const TABLES: TableShape[] = Object.entries(ENTITIES).map(([name, entity]) => {
  const columns = getMetadataArgsStorage().filterColumns([
    Object.getPrototypeOf(entity) as typeof entity,
    entity,
  ]);
  return {
    name: name as Table,
    columns: columns.map((column) => column.propertyName),
    key: columns.filter((column) => column.options.primary).map((column) => column.propertyName),
    conversationColumn: name === 'conversations' ? 'id' : 'conversation_id',
  };
});
