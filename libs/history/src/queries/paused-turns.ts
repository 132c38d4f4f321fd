import type { EntityManager } from 'typeorm';
import type { Person } from '@threadlog/events';
import type { HeadRow } from '../entities';
import { isListed } from './conversations';
import { tenantIs } from './owners';

/** `id` is its conversation's, which has no other open turn. */
export interface PausedTurn extends Pick<HeadRow, 'title' | 'version'> {
  id: string;
  turn_id: string;
  created_at: string;
}

const PAUSED = `SELECT h.conversation_id AS id, t.id AS turn_id, t.started_at AS created_at, h.title, h.version
  FROM turns t JOIN conversation_heads h USING (conversation_id) WHERE t.state = 'paused'`;

export async function pausedTurnsIn(db: EntityManager, conversationIds: string[]): Promise<PausedTurn[]> {
  return db.query(`${PAUSED} AND conversation_id = ANY($1)`, [conversationIds]);
}

/** Oldest first. */
export function pausedTurnsOf(
  db: EntityManager,
  { userId, tenant }: Person,
  { after, limit }: { after?: { time: string; id: string }; limit: number },
): Promise<PausedTurn[]> {
  return db.query(
    `${PAUSED} AND h.user_id = $1 AND ${tenantIs('h.tenant', '$2::text')} AND NOT h.hidden
     AND (SELECT ${isListed('c')} FROM conversations c WHERE c.id = h.conversation_id)
     AND ($3::timestamptz IS NULL OR (t.started_at, conversation_id) > ($3, $4::uuid))
     ORDER BY t.started_at, conversation_id LIMIT $5`,
    [userId, tenant, after?.time, after?.id, limit],
  );
}
