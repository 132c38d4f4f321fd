// What history says of a turn beyond v1's rows.
import { Any } from 'typeorm';
import type { EntityManager } from 'typeorm';
import { rowTime } from '@threadlog/api';
import { cutOf } from '@threadlog/turn';
import { FeedbackRow, TurnRow } from '../entities';
import type { V1Turn } from '../v1';
import { describeFiles } from './files';

/** By when messages were received: from the one that an edit replaces, up to the edit itself. */
interface Span {
  from: string;
  until: string;
}

/** No row changes at an edit. Which turns are superseded follows from the edits alone. */
function supersededSpans(db: EntityManager, conversationId: string): Promise<Span[]> {
  return db.query(
    `SELECT edit.received_at AS until, coalesce(
       (SELECT received_at FROM turns WHERE conversation_id = $1 AND id = edit.replaces),
       (SELECT created_at FROM conversation_messages WHERE conversation_id = $1 AND id = edit.replaces)) AS from
     FROM turns edit WHERE conversation_id = $1 AND replaces IS NOT NULL`,
    [conversationId],
  );
}

export async function withMarks(
  db: EntityManager,
  conversation_id: string,
  turns: V1Turn[],
): Promise<V1Turn[]> {
  const userRowIds = turns.flatMap(({ user_message_id }) => user_message_id ?? []);
  const rows = await db.find(TurnRow, {
    where: { conversation_id, user_message_id: Any(userRowIds) },
    select: { id: true, user_message_id: true, state: true, reason: true, received_at: true, files: true },
  });
  const turnIds = [...rows.map(({ id }) => id), ...userRowIds];
  const ratings = await db.findBy(FeedbackRow, { conversation_id, id: Any(turnIds) });
  const spans = await supersededSpans(db, conversation_id);
  const rowOf = new Map<string | undefined, TurnRow>(rows.map((row) => [row.user_message_id, row]));
  const ratingOf = new Map<string | undefined, FeedbackRow>(ratings.map((rating) => [rating.id, rating]));
  return turns.map((turn) => {
    // A turn that was imported from v1 has no row, and goes by the id of its message.
    const row = rowOf.get(turn.user_message_id);
    const rating = ratingOf.get(row?.id ?? turn.user_message_id);
    const received = row?.received_at ?? rowTime(turn.started_at);
    return {
      ...turn,
      finish_reason: row?.state === 'completed' ? cutOf(row.reason) : undefined,
      superseded: spans.some(({ from, until }) => from <= received && received < until) || undefined,
      files: describeFiles(conversation_id, row?.files),
      feedback: rating && { score: rating.score, comment: rating.comment ?? undefined },
    };
  });
}
