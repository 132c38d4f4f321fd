// What history says of a turn beyond v1's rows.
import { groupBy } from 'es-toolkit/array';
import { Any, IsNull, Not } from 'typeorm';
import type { EntityManager } from 'typeorm';
import { rowTime } from '@threadlog/api';
import { cutOf } from '@threadlog/turn';
import type { Rater } from '@threadlog/turn';
import { FeedbackRow, TurnRow } from '../entities';
import type { V1Turn } from '../v1';
import { describeFiles } from './files';
import { publicInput } from './public-errors';
import { ratingsShownTo } from './turn-ratings';
import type { RatingsReader, ShownRatings } from './turn-ratings';

export type MarkedTurn = V1Turn & ShownRatings;

/** By when messages were received: from the one that an edit replaces, up to the edit itself. */
interface Span {
  since: string;
  until: string;
}

/** SQL for a conversation's spans. No row changes at an edit: which turns are superseded follows from the edits alone. */
export const supersededSpans = (conversationId: string) => `
  SELECT edit.received_at AS until, coalesce(
    (SELECT received_at FROM turns WHERE conversation_id = edit.conversation_id AND id = edit.replaces),
    (SELECT created_at FROM conversation_messages WHERE id = edit.replaces)) AS since
  FROM turns edit WHERE edit.conversation_id = ${conversationId} AND edit.replaces IS NOT NULL`;

/** A steer may have been rated while it was still queued. */
const ratedIds = ({ id, steers }: TurnRow) => [id, ...(steers ?? []).map((steer) => steer.id)];

/** The ids under which a person has rated a turn. */
export async function ratedIdsOf(db: EntityManager, conversation_id: string, turnId: string, rater: Rater) {
  const row = await db.findOne(TurnRow, {
    where: { conversation_id, id: turnId },
    select: { id: true, steers: true },
  });
  const ratings = await db.findBy(FeedbackRow, {
    conversation_id,
    id: Any(row ? ratedIds(row) : [turnId]),
    ...rater,
  });
  return ratings.map(({ id }) => id);
}

export async function withMarks(
  db: EntityManager,
  conversation_id: string,
  turns: V1Turn[],
  { isForEndUser, reader }: { isForEndUser?: boolean; reader: RatingsReader },
): Promise<MarkedTurn[]> {
  const userRowIds = turns.flatMap(({ user_message_id }) => user_message_id ?? []);
  const ends = turns.flatMap(({ completed_at }) => (completed_at ? rowTime(completed_at) : []));
  const rows = await db.find(TurnRow, {
    where: [
      { conversation_id, user_message_id: Any(userRowIds) },
      { conversation_id, replied_by: Not(IsNull()), ended_at: Any(ends) },
    ],
    select: {
      id: true,
      user_message_id: true,
      state: true,
      reason: true,
      received_at: true,
      files: true,
      metadata: true,
      steers: true,
      job: true,
      replied_by: true,
      ended_at: true,
    },
  });
  const turnIds = [...rows.flatMap(ratedIds), ...userRowIds];
  const ratings = await db.findBy(FeedbackRow, { conversation_id, id: Any(turnIds) });
  const spans = await db.query<Span[]>(supersededSpans('$1'), [conversation_id]);
  const rowOf = new Map<string | undefined, TurnRow>(rows.map((row) => [row.user_message_id, row]));
  const replyAt = new Map(rows.filter((row) => row.replied_by !== null).map((row) => [row.ended_at, row]));
  const ratingsOf = groupBy(ratings, ({ id }) => id);
  return turns.map((turn) => {
    // A person's reply has no `user` row, so it is known by the time of its `assistant` row.
    const reply = turn.completed_at ? replyAt.get(rowTime(turn.completed_at)) : undefined;
    const user_message_id = turn.user_message_id ?? reply?.user_message_id;
    // A turn that was imported from v1 has no row, and goes by the id of its message.
    const row = rowOf.get(user_message_id);
    const rated = (row ? ratedIds(row) : [user_message_id ?? '']).flatMap((id) => ratingsOf[id] ?? []);
    const received = row?.received_at ?? rowTime(turn.started_at);
    return {
      ...turn,
      user_message_id,
      user_input:
        row && isForEndUser ? publicInput({ ...row, user_input: turn.user_input }) : turn.user_input,
      job: row?.job ?? undefined,
      replied_by: (row ?? reply)?.replied_by ?? undefined,
      finish_reason: row?.state === 'completed' ? cutOf(row.reason) : undefined,
      superseded: spans.some(({ since, until }) => since <= received && received < until) || undefined,
      files: describeFiles(conversation_id, row?.files),
      metadata: row?.metadata ? (JSON.parse(row.metadata) as V1Turn['metadata']) : undefined,
      ...ratingsShownTo(reader, rated),
    };
  });
}
