import type { Sql } from '@threadlog/projection';
import { toolCallsRowId } from '../rows/ids';
import { withoutCalls } from '../rows/removal';
import { storableText } from '../rows/storable';
import type { RatingRemoval, Removal } from '../rows/view';

export async function removeRows(sql: Sql, conversationId: string, removal: Removal): Promise<void> {
  if (removal.table === 'message_steps') {
    await sql.query(
      'DELETE FROM message_steps WHERE conversation_id = $1 AND created_at <= $2 AND turn_id = $3',
      [conversationId, removal.upTo, removal.turnId],
    );
    return;
  }
  const { rows: turns } = await sql.query<{ turn_id: string; call_ids: string[] }>(
    `WITH removed AS (
       DELETE FROM tool_executions
       WHERE conversation_id = $1 AND created_at <= $2 AND ($3::text[] IS NULL OR call_id = ANY($3))
       RETURNING id, turn_id, call_id, message_id
     ), answers AS (DELETE FROM search_texts WHERE conversation_id = $1 AND id IN (SELECT id FROM removed))
     SELECT turn_id, array_agg(call_id) AS call_ids FROM removed WHERE message_id IS NOT NULL GROUP BY turn_id`,
    [conversationId, removal.upTo, removal.callIds ?? null],
  );
  const removedFrom = new Map(
    turns.map((turn) => [toolCallsRowId(conversationId, turn.turn_id), new Set(turn.call_ids)]),
  );
  if (removedFrom.size > 0) await rewriteToolCallsRows(sql, removedFrom);
}

export async function removeRatings(sql: Sql, conversationId: string, { ratingOf, by }: RatingRemoval) {
  await sql.query(
    `DELETE FROM turn_feedback WHERE conversation_id = $1 AND id = $2
     AND ($3::text IS NULL OR (given_by = $3 AND by_owner = $4))`,
    [conversationId, ratingOf, ...(by === 'all' ? [null, null] : [storableText(by.given_by), by.by_owner])],
  );
}

async function rewriteToolCallsRows(sql: Sql, removedFrom: Map<string, Set<string>>): Promise<void> {
  const { rows } = await sql.query<{ id: string; content: string }>(
    'SELECT id, content FROM conversation_messages WHERE id = ANY($1)',
    [[...removedFrom.keys()]],
  );
  await sql.query(
    `WITH next AS (SELECT * FROM unnest($1::uuid[], $2::text[]) AS next (id, content)),
     emptied AS (DELETE FROM conversation_messages m USING next WHERE m.id = next.id AND next.content IS NULL)
     UPDATE conversation_messages m SET content = next.content FROM next
     WHERE m.id = next.id AND next.content IS NOT NULL`,
    [
      rows.map(({ id }) => id),
      rows.map(({ id, content }) => withoutCalls(content, removedFrom.get(id) ?? new Set()) ?? null),
    ],
  );
}
