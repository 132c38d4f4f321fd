import { Any, IsNull, MoreThan, Not } from 'typeorm';
import type { EntityManager } from 'typeorm';
import { SUGGESTIONS } from '@threadlog/events';
import type { Person } from '@threadlog/events';
import type { Cursor } from '@threadlog/log';
import { ConversationRow, HeadRow } from '../entities';
import { ownedBy } from './owners';

export type ConversationSummary = ConversationRow &
  Pick<HeadRow, 'state' | 'title' | 'turn_count' | 'assigned_to'>;

export const isListed = (alias: string) =>
  `${alias}.metadata->>'thread_type' IS DISTINCT FROM '${SUGGESTIONS}'`;

function summaries(db: EntityManager) {
  return db
    .createQueryBuilder(ConversationRow, 'r')
    .innerJoin(HeadRow, 'h', 'h.conversation_id = r.id')
    .select(['r.*', 'state', 'title', 'turn_count', 'assigned_to']);
}

export function recentConversations(
  db: EntityManager,
  person: Person,
  limit: number,
): Promise<ConversationSummary[]> {
  return summaries(db)
    .where(...ownedBy(person, 'id'))
    .andWhere(isListed('r'))
    .orderBy('r.last_activity', 'DESC')
    .addOrderBy('r.id')
    .limit(limit)
    .getRawMany();
}

export function conversationSummary(db: EntityManager, id: string): Promise<ConversationSummary | undefined> {
  return summaries(db).where({ id }).getRawOne();
}

export function conversationHead(db: EntityManager, conversationId: string): Promise<HeadRow | null> {
  return db.findOneBy(HeadRow, { conversation_id: conversationId });
}

export type WithHead<Row> = Row & { head: HeadRow };

/** Each row beside its conversation's head, which has the tenant and the title. */
export async function withHeads<Row extends { conversation_id: string }>(
  db: EntityManager,
  rows: Row[],
): Promise<WithHead<Row>[]> {
  const heads = await db.findBy(HeadRow, { conversation_id: Any(rows.map((row) => row.conversation_id)) });
  const byId = new Map(heads.map((head) => [head.conversation_id, head]));
  return rows.flatMap((row) => {
    const head = byId.get(row.conversation_id);
    return head ? { ...row, head } : [];
  });
}

/** A user's conversations that have events after a place in the log. */
export function headsAfter(db: EntityManager, { userId, tenant }: Person, after: Cursor) {
  const where = { user_id: userId, tenant: tenant ?? IsNull(), sequence: MoreThan(after), erased: false };
  return db.find(HeadRow, { where, select: { conversation_id: true, sequence: true } });
}

/** In every tenant, erased ones too. */
export function headsOfUserId(db: EntityManager, user_id: string) {
  return db.find(HeadRow, {
    where: { user_id },
    select: { conversation_id: true, tenant: true, erased: true },
  });
}

export function quarantinedConversations(db: EntityManager): Promise<HeadRow[]> {
  return db.find(HeadRow, { where: { quarantine: Not(IsNull()) }, order: { conversation_id: 'ASC' } });
}
