import { In, LessThanOrEqual, Raw } from 'typeorm';
import type { EntityManager, FindOptionsWhere } from 'typeorm';
import type { Position } from '@threadlog/log';
import { ExecutionRow, MessageRow, TurnRow } from '../entities';
import type { StoredSteer } from '../entities';

/** Where a turn's message is in the log. */
export type TurnPlace = Position & Pick<TurnRow, 'id' | 'state'>;

export const isOpenTurn = ({ state }: Pick<TurnRow, 'state'>) => state === 'running' || state === 'paused';

type TurnCriteria = FindOptionsWhere<TurnRow>;

function hasSteer(key: keyof StoredSteer, id: string): TurnCriteria {
  const parameter = `steer_${key}`;
  return {
    steers: Raw((steers) => `${steers} @> :${parameter}`, { [parameter]: JSON.stringify([{ [key]: id }]) }),
  };
}

async function lastPlace(
  db: EntityManager,
  where: TurnCriteria | TurnCriteria[],
): Promise<TurnPlace | undefined> {
  const turn = await db.findOne(TurnRow, {
    where,
    select: { id: true, state: true, received_version: true, received_sequence: true },
    order: { received_version: 'DESC' },
  });
  return turn
    ? { id: turn.id, state: turn.state, version: turn.received_version, cursor: turn.received_sequence }
    : undefined;
}

/** For a steer that has joined a turn, it is that turn's. */
export function placeOfTurn(db: EntityManager, conversation_id: string, id: string) {
  return lastPlace(db, [
    { conversation_id, id },
    { conversation_id, ...hasSteer('id', id) },
  ]);
}

/** The last turn whose message has this version or an earlier one. */
export function placeUpTo(db: EntityManager, conversation_id: string, version: number) {
  return lastPlace(db, { conversation_id, received_version: LessThanOrEqual(version) });
}

/** The last turn that is in one of these states. */
export function placeInState(db: EntityManager, conversation_id: string, states: TurnRow['state'][]) {
  return lastPlace(db, { conversation_id, state: In(states) });
}

/** By the ids of their `user` rows, in the order in which they were received. */
export async function placesOfMessages(db: EntityManager, conversation_id: string, userRowIds: string[]) {
  return db.find(TurnRow, {
    where: { conversation_id, user_message_id: In(userRowIds) },
    select: {
      id: true,
      user_message_id: true,
      reason: true,
      received_version: true,
      received_sequence: true,
    },
    order: { received_version: 'ASC' },
  });
}

/** The turn of a call that has ended, and for any other call the turn that is open. */
export async function turnOfCall(
  db: EntityManager,
  conversation_id: string,
  call_id: string,
): Promise<string | undefined> {
  const ended = await db.findOne(ExecutionRow, {
    where: { conversation_id, call_id },
    select: { id: true, turn_id: true },
  });
  return ended?.turn_id ?? (await placeInState(db, conversation_id, ['running', 'paused']))?.id;
}

/** A turn's id, from that, from a steer's, or from the id of its `user` or `assistant` row. An imported turn goes by its `user` row's. */
export async function turnNamed(
  db: EntityManager,
  conversation_id: string,
  id: string,
): Promise<string | undefined> {
  const ofSteer = [hasSteer('id', id), hasSteer('user_message_id', id)];
  const names = [{ id }, { user_message_id: id }, { message_id: id }, ...ofSteer];
  const where = names.map((named) => ({ conversation_id, ...named }));
  const turn = await db.findOne(TurnRow, { where, select: { id: true } });
  return (
    turn?.id ?? ((await db.existsBy(MessageRow, { conversation_id, id, role: 'user' })) ? id : undefined)
  );
}
