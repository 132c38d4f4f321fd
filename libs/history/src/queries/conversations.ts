import { IsNull, MoreThan, Not } from 'typeorm';
import type { EntityManager } from 'typeorm';
import { ConversationRow, HeadRow } from '../entities';

export type ConversationSummary = ConversationRow & Pick<HeadRow, 'state' | 'title' | 'turn_count'>;

function summaries(db: EntityManager) {
  return db
    .createQueryBuilder(ConversationRow, 'c')
    .innerJoin(HeadRow, 'h', 'h.conversation_id = c.id')
    .select(['c.*', 'state', 'title', 'turn_count']);
}

export function recentConversations(
  db: EntityManager,
  userId: string,
  limit: number,
): Promise<ConversationSummary[]> {
  return summaries(db)
    .where({ user_id: userId })
    .orderBy('c.last_activity', 'DESC')
    .addOrderBy('c.id')
    .limit(limit)
    .getRawMany();
}

export function conversationSummary(db: EntityManager, id: string): Promise<ConversationSummary | undefined> {
  return summaries(db).where({ id }).getRawOne();
}

export function conversationHead(db: EntityManager, conversationId: string): Promise<HeadRow | null> {
  return db.findOneBy(HeadRow, { conversation_id: conversationId });
}

/** A user's conversations that have events after a place in the log. */
export function headsAfter(db: EntityManager, user_id: string, after: number) {
  const where = { user_id, sequence: MoreThan(after), erased: false };
  return db.find(HeadRow, { where, select: { conversation_id: true, sequence: true } });
}

export function quarantinedConversations(db: EntityManager): Promise<HeadRow[]> {
  return db.find(HeadRow, { where: { quarantine: Not(IsNull()) }, order: { conversation_id: 'ASC' } });
}
