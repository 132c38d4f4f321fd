import { In, MoreThanOrEqual } from 'typeorm';
import type { EntityManager } from 'typeorm';
import { ExecutionRow, TurnRow } from '../entities';
import type { GateRow } from '../entities';
import { pageTurns, selectPage, SPARE_TIMES } from '../rows/page';
import type { Page, PageItem, RowOutline, TurnOutline } from '../rows/page';
import { PREVIEW_CHARACTERS } from '../rows/stored-call';
import type { CallOutcome } from '../rows/stored-call';
import { inTurnOrder, ROW_ORDER_KEY } from '../v1';
import { messageRows } from './messages';
import { openGates } from './gates';
import { publicTurn, withPublicCalls } from './public-errors';
import { withMarks } from './turn-marks';
import type { MarkedTurn } from './turn-marks';
import type { RatingsReader } from './turn-ratings';
import { isOpenTurn } from './turns';

export interface HistoryPage {
  turns: MarkedTurn[];
  hasMore: boolean;
  oldestTime?: string;
  oldestOpenGate?: GateRow;
}

/** At most. A page's limit counts rows. */
export const ROWS_PER_TURN = 3;

export interface PageRequest {
  conversationId: string;
  limit: number;
  /** A time as rows spell it. */
  before?: string;
  /** A failed turn has its error as its `response`. */
  repliesWithErrors?: boolean;
  /** No error has its own text. */
  isForEndUser?: boolean;
  reader: RatingsReader;
}

/** A call of a turn with no rows shows as a preview. */
const TURN_OUTLINES = `
  SELECT id, state, received_at, started_at,
    octet_length(user_input) + coalesce(octet_length(partial_text), 0) + coalesce(octet_length(metadata), 0)
    + ${2 * PREVIEW_CHARACTERS} * (
      SELECT count(*) FROM tool_executions e WHERE e.conversation_id = t.conversation_id AND e.turn_id = t.id
      AND e.created_at BETWEEN t.started_at AND coalesce(t.ended_at, 'infinity')) AS bytes
  FROM turns t WHERE conversation_id = $1 AND state <> 'completed'`;

/** Run it in one snapshot, or a turn that completes meanwhile may show twice or not at all. */
export async function historyPage(db: EntityManager, request: PageRequest): Promise<HistoryPage> {
  const { before, queuedBefore } = await placeOf(db, request);
  const { conversationId, limit, isForEndUser } = request;
  const rows = await candidateRows(db, { conversationId, limit, before });
  const rowless = await db.query<TurnOutline[]>(
    `${TURN_OUTLINES} AND started_at < $2 ORDER BY started_at DESC LIMIT $3`,
    [conversationId, before ?? 'infinity', limit + 1],
  );
  const queued = before
    ? []
    : await db.query<TurnOutline[]>(
        `${TURN_OUTLINES} AND started_at IS NULL AND received_at < $2 ORDER BY received_version`,
        [conversationId, queuedBefore ?? 'infinity'],
      );

  const page = await withTexts(db, request, selectPage({ rows, rowless, queued }, limit, before));
  const hasOpenTurn = !request.before && rowless.some(isOpenTurn);
  const [oldestOpenGate] = hasOpenTurn ? await openGates(db, { conversationId, limit: 1 }) : [];
  const turns = pageTurns(
    page,
    await callsOfRowlessTurns(db, conversationId, page),
    request.repliesWithErrors,
  );
  const shown = isForEndUser ? await withPublicCalls(db, conversationId, turns) : turns;
  return {
    turns: await withMarks(db, conversationId, shown, request),
    hasMore: page.hasMore,
    oldestTime: page.items[0]?.time,
    oldestOpenGate,
  };
}

/**
 * A page that begins in a long queue gives the time at which a message was received as its cursor.
 * Turns that have begun since then still come before that message.
 */
async function placeOf(db: EntityManager, { conversationId, before }: PageRequest) {
  if (before === undefined) return {};
  const turn = await db.findOne(TurnRow, {
    where: { conversation_id: conversationId, received_at: before },
    select: { id: true, started_at: true },
  });
  if (!turn) return { before };
  return turn.started_at ? { before: turn.started_at } : { queuedBefore: before };
}

async function withTexts(
  db: EntityManager,
  { conversationId: conversation_id, isForEndUser }: PageRequest,
  { items, hasMore }: Page<PageItem<RowOutline, TurnOutline>>,
): Promise<Page> {
  const rowIds = items.flatMap((item) => ('rows' in item ? item.rows.map(({ id }) => id) : []));
  const turnIds = items.flatMap((item) => ('turn' in item ? item.turn.id : []));
  const byId = <Row extends { id: string }>(rows: Row[]) => new Map(rows.map((row) => [row.id, row]));
  const rows = byId(await messageRows(db, conversation_id, rowIds));
  const turns = byId(
    turnIds.length > 0 ? await db.findBy(TurnRow, { conversation_id, id: In(turnIds) }) : [],
  );
  const whole = items.flatMap((item): PageItem | [] => {
    if ('rows' in item) return { time: item.time, rows: item.rows.flatMap(({ id }) => rows.get(id) ?? []) };
    const turn = turns.get(item.turn.id);
    return turn ? { time: item.time, turn: isForEndUser ? publicTurn(turn) : turn } : [];
  });
  return { items: whole, hasMore };
}

/** Counted in times and not in rows, so that imported rows of one time come all together. */
async function candidateRows(
  db: EntityManager,
  { conversationId, limit, before = 'infinity' }: Pick<PageRequest, 'conversationId' | 'limit' | 'before'>,
) {
  const times = 'SELECT DISTINCT created_at FROM conversation_messages WHERE conversation_id = $1';
  const rows = await db.query<RowOutline[]>(
    `WITH times AS ((${times} AND created_at < $2 ORDER BY 1 DESC LIMIT $3)
                    UNION ALL (${times} AND created_at >= $2 ORDER BY 1 LIMIT ${SPARE_TIMES}))
     SELECT id, conversation_id, role, created_at, octet_length(content) AS bytes
     FROM conversation_messages WHERE conversation_id = $1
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
