import type { EntityManager } from 'typeorm';
import { MessageRow, TurnRow } from '../entities';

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
