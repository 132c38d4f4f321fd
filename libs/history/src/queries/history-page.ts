import { Equal, In, IsNull, LessThan, MoreThanOrEqual, Not } from 'typeorm';
import type { EntityManager } from 'typeorm';
import { ExecutionRow, GateRow, TurnRow } from '../entities';
import type { MessageRow } from '../entities';
import { pageTurns, selectPage, SPARE_TIMES } from '../rows/page';
import type { Page } from '../rows/page';
import { PREVIEW_CHARACTERS } from '../rows/stored-call';
import type { CallOutcome } from '../rows/stored-call';
import { inTurnOrder, ROW_ORDER_KEY } from '../v1';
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
  const rows = await candidateRows(db, { conversationId, limit, before });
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

  const page = selectPage({ rows, rowless, queued }, limit, before);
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

/** Counted in times and not in rows, so that imported rows of one time come all together. */
async function candidateRows(db: EntityManager, { conversationId, limit, before = 'infinity' }: PageRequest) {
  const times = 'SELECT DISTINCT created_at FROM conversation_messages WHERE conversation_id = $1';
  const rows = await db.query<MessageRow[]>(
    `WITH times AS ((${times} AND created_at < $2 ORDER BY 1 DESC LIMIT $3)
                    UNION ALL (${times} AND created_at >= $2 ORDER BY 1 LIMIT ${SPARE_TIMES}))
     SELECT * FROM conversation_messages WHERE conversation_id = $1
     AND created_at BETWEEN (SELECT min(created_at) FROM times) AND (SELECT max(created_at) FROM times)`,
    [conversationId, before, limit + SPARE_TIMES],
  );
  if (new Set(rows.map((row) => row.created_at)).size === rows.length) return inTurnOrder(rows);
  const [found] = await db.query<{ listed: unknown }[]>(
    'SELECT metadata -> $2::text AS listed FROM conversations WHERE id = $1',
    [conversationId, ROW_ORDER_KEY],
  );
  return inTurnOrder(rows, Array.isArray(found?.listed) ? found.listed : []);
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
