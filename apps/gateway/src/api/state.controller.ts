import { Controller, NotFoundException } from '@nestjs/common';
import type { EntityManager } from 'typeorm';
import { rowTime } from '@threadlog/api';
import {
  conversationHead,
  conversationSummary,
  conversationTotals,
  historyPage,
  isOpenTurn,
  openGates,
  publicDetails,
  turnDetails,
} from '@threadlog/history';
import type { PageRequest, V1Turn } from '@threadlog/history';
import { NEW_TURN } from '@threadlog/turn';
import { Conversations } from '../conversations/conversations';
import { PastEvents } from '../conversations/past-events';
import { Tables } from '../conversations/tables';
import { listing, readCursor, writeCursor } from '../http/paging';
import { Route } from '../http/route';
import type { Input } from '../http/route';
import { pendingGate, toThread } from './present';
import { turnState } from './turn-state';

const DEFAULT_TURNS = 20;
const ROWS_PER_TURN = 3;
const MAX_GATES = 1000;

/** A conversation as the tables have it at one moment, with its running calls from the log at that same version. */
@Controller()
export class StateController {
  constructor(
    private readonly conversations: Conversations,
    private readonly tables: Tables,
    private readonly past: PastEvents,
  ) {}

  @Route('GET /api/conversations/:id/state', 'The newest turns with their calls, steps, gates and usage', {
    takes: 'PageQuery',
    gives: 'ConversationState',
  })
  async state({ caller, id, fields: { cursor, limit = DEFAULT_TURNS } }: Input<'PageQuery'>) {
    const before = cursor === undefined ? undefined : readCursor(cursor).time;
    await this.tables.head(caller, id);
    const { head, summary, shown, hasMore, details, gates, totals } = await this.tables.snapshot((db) =>
      readTables(db, { conversationId: id, limit, before, isForEndUser: caller.endUser !== undefined }),
    );
    if (!head || !summary) throw new NotFoundException('Thread not found.');

    const openRow = details.turns.find(isOpenTurn);
    const open = openRow
      ? await this.past.turnAt(head.version, openRow.id, await this.conversations.head(caller, id))
      : NEW_TURN;
    const oldest = hasMore ? shown[0] : undefined;
    return {
      conversation: { ...toThread(summary), user_id: summary.user_id, tenant: head.tenant ?? undefined },
      turns: shown.map((turn) => turnState(id, turn, details, open)),
      gates,
      ...totals,
      stream_cursor: head.version,
      next_cursor: oldest ? writeCursor({ time: rowTime(oldest.started_at), id }) : null,
    };
  }
}

/** `limit` counts turns. */
async function readTables(db: EntityManager, request: PageRequest) {
  const { conversationId, limit, isForEndUser } = request;
  const page = await historyPage(db, { ...request, limit: limit * ROWS_PER_TURN });
  const wanted = newest(page.turns, limit);
  const details = await turnDetails(
    db,
    conversationId,
    wanted.flatMap((turn) => turn.user_message_id ?? []),
  );
  const { leftOut } = details;
  const shown = leftOut
    ? wanted.slice(wanted.findIndex((turn) => turn.user_message_id === leftOut) + 1)
    : wanted;
  const findGates = (some: { limit: number }) => openGates(db, { conversationId, ...some });
  return {
    head: await conversationHead(db, conversationId),
    summary: await conversationSummary(db, conversationId),
    shown,
    hasMore: page.hasMore || shown.length < page.turns.length,
    details: isForEndUser ? publicDetails(details) : details,
    gates: (await listing({ limit: MAX_GATES }, findGates, pendingGate)).items,
    totals: await conversationTotals(db, conversationId),
  };
}

/** The first turn's start is the cursor to older ones, so it must share that time with none of them. */
function newest(turns: V1Turn[], limit: number): V1Turn[] {
  const firstUnfinished = turns.findIndex((turn) => turn.state === 'Processing');
  const unfinishedAndOneBefore = firstUnfinished < 0 ? 0 : turns.length - firstUnfinished + 1;
  const first = turns.at(-Math.max(limit, unfinishedAndOneBefore));
  return first ? turns.slice(turns.findIndex((turn) => turn.started_at === first.started_at)) : turns;
}
