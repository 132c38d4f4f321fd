import { pickBy } from 'es-toolkit/object';
import type { EntityManager, FindOptionsWhere } from 'typeorm';
import { ENTITIES } from '../entities';
import type { RowOf, Table } from '../entities';
import type { Condition } from './owners';

/** Columns that must have these values. An undefined one matches all. */
type Where<T extends Table> = FindOptionsWhere<RowOf<T>>;

/** Times are as rows spell them. `since` is included and `until` is not. */
export interface RowSearch<T extends Table> {
  where: Where<T>;
  only?: Condition;
  since?: string;
  until?: string;
  newestFirst?: boolean;
  after?: { time: string; id: string };
  limit: number;
}

export function rowsWhere<T extends Table>(db: EntityManager, table: T, where: Where<T>) {
  const given = pickBy(where, (value) => value !== undefined);
  return db.createQueryBuilder<RowOf<T>>(ENTITIES[table], 'r').where(given);
}

/** Oldest first, unless asked otherwise. */
export function findRows<T extends 'tool_executions' | 'message_steps' | 'gates'>(
  db: EntityManager,
  table: T,
  { where, only, since, until, newestFirst, after, limit }: RowSearch<T>,
): Promise<RowOf<T>[]> {
  const query = rowsWhere(db, table, where);
  if (only) query.andWhere(...only);
  if (since) query.andWhere('r.created_at >= :since', { since });
  if (until) query.andWhere('r.created_at < :until', { until });
  if (after) query.andWhere(`(r.created_at, r.id) ${newestFirst ? '<' : '>'} (:time, :id)`, after);
  const direction = newestFirst ? 'DESC' : 'ASC';
  return query.orderBy('r.created_at', direction).addOrderBy('r.id', direction).limit(limit).getMany();
}
