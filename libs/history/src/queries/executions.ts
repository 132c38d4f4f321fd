import type { EntityManager, ObjectLiteral, SelectQueryBuilder } from 'typeorm';
import { ExecutionRow, MemberRunRow, MessageRow, TurnRow } from '../entities';

/** Times are as rows spell them. `since` is included and `until` is not. */
export interface RowSearch<Row> {
  /** Columns that must have these values. An undefined one matches all. */
  where: Partial<Row>;
  since?: string;
  until?: string;
  newestFirst?: boolean;
  after?: { time: string; id: string };
  limit: number;
}

function search<Row extends ObjectLiteral>(
  query: SelectQueryBuilder<Row>,
  { where, since, until, newestFirst, after, limit }: RowSearch<Row>,
): Promise<Row[]> {
  query.where(Object.fromEntries(Object.entries(where).filter(([, value]) => value !== undefined)));
  if (since) query.andWhere('r.created_at >= :since', { since });
  if (until) query.andWhere('r.created_at < :until', { until });
  if (after) query.andWhere(`(r.created_at, r.id) ${newestFirst ? '<' : '>'} (:time, :id)`, after);
  const direction = newestFirst ? 'DESC' : 'ASC';
  return query.orderBy('r.created_at', direction).addOrderBy('r.id', direction).limit(limit).getMany();
}

export function findExecutions(
  db: EntityManager,
  criteria: RowSearch<ExecutionRow>,
): Promise<ExecutionRow[]> {
  return search(db.createQueryBuilder(ExecutionRow, 'r'), criteria);
}

export function findMemberRuns(
  db: EntityManager,
  criteria: RowSearch<MemberRunRow>,
): Promise<MemberRunRow[]> {
  return search(db.createQueryBuilder(MemberRunRow, 'r'), criteria);
}

export function findExecution(db: EntityManager, id: string): Promise<ExecutionRow | null> {
  return db.findOneBy(ExecutionRow, { id });
}

export function countExecutions(
  db: EntityManager,
  where: { conversation_id: string; id?: string },
): Promise<number> {
  return db.countBy(ExecutionRow, where);
}

export function countMemberRuns(
  db: EntityManager,
  where: { conversation_id: string; turn_id: string },
): Promise<number> {
  return db.countBy(MemberRunRow, where);
}

export interface MessagePlace {
  conversation_id: string;
  /** Null for a row that was imported from v1. */
  turn: Pick<TurnRow, 'id' | 'received_at'> | null;
}

/** Where a `user` or `assistant` row belongs. */
export async function placeOfMessage(db: EntityManager, id: string): Promise<MessagePlace | null> {
  const message = await db.findOne(MessageRow, {
    where: { id },
    select: { id: true, conversation_id: true },
  });
  if (!message) return null;
  const { conversation_id } = message;
  const turn = await db.findOne(TurnRow, {
    where: [
      { conversation_id, message_id: id },
      { conversation_id, user_message_id: id },
    ],
    select: { id: true, received_at: true },
  });
  return { conversation_id, turn };
}

export async function messageRows(
  db: EntityManager,
  conversationId: string,
  ids: string[],
): Promise<MessageRow[]> {
  if (ids.length === 0) return [];
  return db.query('SELECT * FROM conversation_messages WHERE conversation_id = $1 AND id = ANY($2)', [
    conversationId,
    ids,
  ]);
}
