import type { EntityManager } from 'typeorm';
import { HUMAN } from '@threadlog/events';
import type { HeadRow } from '../entities';

/** What `onMessage` says to a message that it blocks is no answer from the person who has the conversation. */
const IS_ANSWER = `state = 'completed' AND (replied_by IS NOT NULL
  OR (agent <> '${HUMAN}' AND (SELECT content <> '' FROM conversation_messages WHERE id = t.message_id)))`;

// `OFFSET 0` keeps the subquery apart, so that no reply before the last answer is looked up.
const LAST_ANSWER = `SELECT received_version
  FROM (SELECT * FROM turns WHERE conversation_id = asked.id ORDER BY received_version DESC OFFSET 0) t
  WHERE ${IS_ANSWER} ORDER BY received_version DESC LIMIT 1`;

/** By conversation, for those of these that a person has: when the oldest message that has no answer was received. */
export async function unansweredSince(
  db: EntityManager,
  conversations: ({ id: string } & Pick<HeadRow, 'assigned_to'>)[],
): Promise<Map<string, string | null>> {
  const ids = conversations.filter(({ assigned_to }) => assigned_to === HUMAN).map(({ id }) => id);
  if (ids.length === 0) return new Map();
  const rows = await db.query<{ id: string; since: string | null }[]>(
    `SELECT id, (
       SELECT min(received_at) FROM turns WHERE conversation_id = asked.id AND replied_by IS NULL
       AND reason IS DISTINCT FROM 'withdrawn' AND received_version > coalesce((${LAST_ANSWER}), 0)) AS since
     FROM unnest($1::uuid[]) asked (id)`,
    [ids],
  );
  return new Map(rows.map(({ id, since }) => [id, since]));
}
