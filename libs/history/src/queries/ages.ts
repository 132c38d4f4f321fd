import type { EntityManager } from 'typeorm';
import { ConversationRow, HeadRow } from '../entities';

/** A filter that is absent matches all. A null tenant matches those who have none. */
export interface AgeSearch {
  before: Date;
  userId?: string;
  tenant?: string | null;
}

export interface OldConversation extends Pick<
  HeadRow,
  'conversation_id' | 'user_id' | 'tenant' | 'sequence'
> {
  last_activity: string;
  /** No thread is open and no message waits. Of a quarantined conversation, nobody knows. */
  is_at_rest: boolean;
}

function inactive(db: EntityManager, { before, userId, tenant }: AgeSearch) {
  const query = db
    .createQueryBuilder(ConversationRow, 'c')
    .innerJoin(HeadRow, 'h', 'h.conversation_id = c.id')
    .where('c.last_activity < :before', { before: before.toISOString() });
  if (userId !== undefined) query.andWhere('c.user_id = :userId', { userId });
  if (tenant !== undefined) query.andWhere('h.tenant IS NOT DISTINCT FROM :tenant', { tenant });
  return query;
}

export const countOldConversations = (db: EntityManager, search: AgeSearch) =>
  inactive(db, search).getCount();

/** Those whose last activity was before a time, oldest first. */
export function oldConversations(
  db: EntityManager,
  search: AgeSearch,
  { after, limit }: { after?: OldConversation; limit: number },
): Promise<OldConversation[]> {
  const query = inactive(db, search);
  if (after) query.andWhere('(c.last_activity, c.id) > (:last_activity, :conversation_id)', after);
  return query
    .select(['conversation_id', 'c.user_id AS user_id', 'tenant', 'sequence', 'last_activity'])
    .addSelect('rest_version = version AND quarantine IS NULL', 'is_at_rest')
    .orderBy('c.last_activity')
    .addOrderBy('c.id')
    .limit(limit)
    .getRawMany();
}
