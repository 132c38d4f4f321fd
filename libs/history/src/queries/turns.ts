import { Between, In, LessThanOrEqual, MoreThanOrEqual } from 'typeorm';
import type { EntityManager, FindOptionsWhere } from 'typeorm';
import type { Position } from '@threadlog/event-log';
import { ExecutionRow, MemberRunRow, ModelStepRow, TurnRow } from '../entities';

export interface TurnDetails {
  turns: TurnRow[];
  executions: ExecutionRow[];
  memberRuns: MemberRunRow[];
  modelSteps: ModelStepRow[];
}

/** Neighbouring turns, named by their `user` rows, with all that happened in them. */
export async function turnDetails(
  db: EntityManager,
  conversation_id: string,
  userMessageIds: string[],
): Promise<TurnDetails> {
  const turns = await db.find(TurnRow, {
    where: { conversation_id, user_message_id: In(userMessageIds) },
    order: { started_at: 'ASC' },
  });
  const started = turns.filter((turn) => turn.started_at !== null);
  const [since, until] = [started[0]?.started_at, started.at(-1)?.ended_at];
  if (!since) return { turns, executions: [], memberRuns: [], modelSteps: [] };
  const where = { conversation_id, created_at: until ? Between(since, until) : MoreThanOrEqual(since) };
  return {
    turns,
    executions: await db.find(ExecutionRow, { where, order: { call_order: 'ASC' } }),
    memberRuns: await db.find(MemberRunRow, { where, order: { created_at: 'ASC' } }),
    modelSteps: await db.find(ModelStepRow, { where, order: { created_at: 'ASC' } }),
  };
}

/** Where a turn's message is in the log. */
export type TurnPlace = Position & Pick<TurnRow, 'id' | 'state'>;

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
