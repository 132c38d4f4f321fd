import type { EventType, ThreadlogEvent } from '@threadlog/events';

/** The transaction that also moves the projection's checkpoint. */
export interface ProjectionSql {
  /** Name tables without a schema, so that a rebuild can put its copies in their place. */
  query<Row = Record<string, unknown>>(text: string, values?: unknown[]): Promise<{ rows: Row[] }>;
}

export interface ProjectionDefinition {
  /** Names its checkpoint: up to 40 lower-case letters, digits, "-" and "_". */
  name: string;
  /**
   * Each table's name and what goes between the brackets of its CREATE TABLE, with a primary key.
   * Erasing a conversation deletes its rows from every table that has a `conversation_id` column.
   */
  tables: Record<string, string>;
  /** SQL for indexes, views and grants. It runs at every start, so it must be safe to repeat. */
  setup?: string;
  /** Called in the log's order. The rows must follow from the events alone: no clock, no random id. */
  on: { [Type in EventType]?: (event: ThreadlogEvent<Type>, sql: ProjectionSql) => unknown };
}

/** Your own tables, kept from the log. Export it by default from the module given to `threadlog project`. */
export function defineProjection(definition: ProjectionDefinition): ProjectionDefinition {
  return definition;
}
