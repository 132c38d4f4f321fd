import { LessThanOrEqual } from 'typeorm';
import type { EntityManager, FindOptionsWhere } from 'typeorm';
import type { Position } from '@threadlog/event-log';
import { TurnRow } from '../entities';

/** Where a turn's message is in the log. */
export type TurnPlace = Position & Pick<TurnRow, 'id' | 'state'>;

export const isOpenTurn = ({ state }: Pick<TurnRow, 'state'>) => state === 'running' || state === 'paused';

async function lastPlace(
  db: EntityManager,
  where: FindOptionsWhere<TurnRow>,
): Promise<TurnPlace | undefined> {
  const turn = await db.findOne(TurnRow, {
    where,
    select: { id: true, state: true, received_version: true, received_sequence: true },
    order: { received_version: 'DESC' },
  });
  return turn
    ? { id: turn.id, state: turn.state, version: turn.received_version, sequence: turn.received_sequence }
    : undefined;
}

export function placeOfTurn(db: EntityManager, conversation_id: string, id: string) {
  return lastPlace(db, { conversation_id, id });
}

/** The last turn whose message has this version or an earlier one. */
export function placeUpTo(db: EntityManager, conversation_id: string, version: number) {
  return lastPlace(db, { conversation_id, received_version: LessThanOrEqual(version) });
}
