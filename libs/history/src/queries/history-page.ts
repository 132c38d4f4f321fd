import { Equal, In, IsNull, LessThan, MoreThanOrEqual, Not } from 'typeorm';
import type { EntityManager } from 'typeorm';
import { ExecutionRow, GateRow, MessageRow, TurnRow } from '../entities';
import { pageTurns, selectPage, SPARE_ROWS } from '../rows/page';
import type { Page } from '../rows/page';
import { PREVIEW_CHARACTERS } from '../rows/stored-call';
import type { CallOutcome } from '../rows/stored-call';
import type { V1Turn } from '../v1';

export interface HistoryPage {
  turns: V1Turn[];
  hasMore: boolean;
  oldestTime?: string;
  oldestOpenGate?: GateRow;
}

export interface PageRequest {
  conversationId: string;
  limit: number;
  /** A time as rows spell it. */
  before?: string;
}

/** Run it in one snapshot, or a turn that completes meanwhile may show twice or not at all. */
export async function historyPage(
  db: EntityManager,
  { conversationId, limit, before }: PageRequest,
): Promise<HistoryPage> {
  const of = { conversation_id: conversationId };
  const earlier = await db.find(MessageRow, {
    where: { ...of, ...(before && { created_at: LessThan(before) }) },
    order: { created_at: 'DESC' },
    take: limit + SPARE_ROWS,
  });
  const later = before
    ? await db.find(MessageRow, {
        where: { ...of, created_at: MoreThanOrEqual(before) },
        order: { created_at: 'ASC' },
        take: SPARE_ROWS,
      })
    : [];
  const withoutRows = { ...of, state: Not(Equal('completed' as const)) };
  const rowless = await db.find(TurnRow, {
    where: { ...withoutRows, started_at: before ? LessThan(before) : Not(IsNull()) },
    order: { started_at: 'DESC' },
    take: limit + 1,
  });
  const queued = before
    ? []
    : await db.find(TurnRow, {
        where: { ...withoutRows, started_at: IsNull() },
        order: { received_version: 'ASC' },
      });

  const page = selectPage({ rows: [...earlier.reverse(), ...later], rowless, queued }, limit, before);
  const gate =
    !before && rowless[0]?.state === 'paused'
      ? await db.findOne(GateRow, { where: { ...of, resolution: IsNull() }, order: { created_at: 'ASC' } })
      : null;
  return {
    turns: pageTurns(page, await callsOfRowlessTurns(db, conversationId, page)),
    hasMore: page.hasMore,
    oldestTime: page.items[0]?.time,
    oldestOpenGate: gate ?? undefined,
  };
}

async function callsOfRowlessTurns(db: EntityManager, conversationId: string, { items }: Page) {
  const turns = items.flatMap((item) => ('turn' in item && item.turn.started_at ? item.turn : []));
  const since = turns[0]?.started_at;
  if (!since) return [];
  return db
    .createQueryBuilder(ExecutionRow, 'execution')
    .select(['turn_id', 'call_id', 'tool_name'])
    .addSelect(`left(output_result, ${PREVIEW_CHARACTERS})`, 'output_result')
    .addSelect(`left(error_message, ${PREVIEW_CHARACTERS})`, 'error_message')
    .where({
      conversation_id: conversationId,
      created_at: MoreThanOrEqual(since),
      turn_id: In(turns.map(({ id }) => id)),
    })
    .orderBy('call_order')
    .getRawMany<CallOutcome & { turn_id: string }>();
}
