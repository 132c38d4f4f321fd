import { IsNull } from 'typeorm';
import type { EntityManager } from 'typeorm';
import { GateRow } from '../entities';

export interface GateSearch {
  /** Every user's, if absent. */
  userId?: string;
  conversationId?: string;
  after?: { time: string; id: string };
  limit: number;
}

/** Oldest first. */
export function openGates(
  db: EntityManager,
  { userId, conversationId, after, limit }: GateSearch,
): Promise<GateRow[]> {
  const query = db.createQueryBuilder(GateRow, 'gate').where({ resolution: IsNull() });
  if (userId !== undefined) query.andWhere({ user_id: userId });
  if (conversationId !== undefined) query.andWhere({ conversation_id: conversationId });
  if (after) query.andWhere('(gate.created_at, gate.id) > (:time, :id)', after);
  return query.orderBy('gate.created_at').addOrderBy('gate.id').limit(limit).getMany();
}

export function countOpenGates(db: EntityManager): Promise<number> {
  return db.countBy(GateRow, { resolution: IsNull() });
}

export async function turnOfGate(
  db: EntityManager,
  conversationId: string,
  gateId: string,
): Promise<string | undefined> {
  const where = { id: gateId, conversation_id: conversationId };
  return (await db.findOne(GateRow, { where, select: { id: true, turn_id: true } }))?.turn_id;
}

export async function conversationOfGate(db: EntityManager, gateId: string): Promise<string | undefined> {
  const gate = await db.findOne(GateRow, { where: { id: gateId }, select: { conversation_id: true } });
  return gate?.conversation_id;
}
