import { Controller } from '@nestjs/common';
import type { EntityManager } from 'typeorm';
import { rowTime } from '@threadlog/api';
import { ownerOf } from '@threadlog/events';
import type { Caller } from '@threadlog/events';
import {
  alwaysGates,
  conversationHead,
  conversationSummary,
  conversationTotals,
  historyPage,
  isOpenTurn,
  openGates,
  publicDetails,
  ROWS_PER_TURN,
  turnDetails,
  unansweredSince,
} from '@threadlog/history';
import type { HeadRow, MarkedTurn, PageRequest } from '@threadlog/history';
import { hasHeldTurns, NatsLog } from '@threadlog/log-nats';
import { NEW_TURN } from '@threadlog/turn';
import { Conversations, threadNotFound } from '../conversations/conversations';
import { ExactInputs } from '../conversations/exact-inputs';
import { PastEvents } from '../conversations/past-events';
import { waitsFor } from '../conversations/paused-turns';
import { readBy } from '../conversations/raters';
import { Tables } from '../conversations/tables';
import { listing, readCursor, writeCursor } from '../http/paging';
import { Route } from '../http/route';
import type { Input } from '../http/route';
import { toConversation } from './present';
import { alwaysAllowed, offeredGate } from './present-gates';
import type { Viewing } from './present-gates';
import { turnState } from './turn-state';

const DEFAULT_TURNS = 20;
const MAX_GATES = 1000;

/** A conversation as the tables have it at one moment, with its running calls from the log at that same version. */
@Controller()
export class StateController {
  constructor(
    private readonly conversations: Conversations,
    private readonly tables: Tables,
    private readonly past: PastEvents,
    private readonly exactInputs: ExactInputs,
    private readonly log: NatsLog,
  ) {}

  @Route('GET /api/conversations/:id/state', 'The newest turns with their calls, steps, gates and usage', {
    takes: 'PageQuery',
    gives: 'ConversationState',
  })
  async state({ caller, id, fields: { cursor, limit = DEFAULT_TURNS } }: Input<'PageQuery'>) {
    const before = cursor === undefined ? undefined : readCursor(cursor).time;
    const last = await this.tables.headToRead(caller, id);
    const viewing = { caller, owner: ownerOf(last.event) };
    const request = { conversationId: id, limit, before, ...readBy(caller, last) };
    const { head, summary, unanswered, shown, hasMore, details, ...ofConversation } =
      await this.tables.snapshot((db) => readTables(db, request, viewing));
    if (!head || !summary) throw threadNotFound();

    const openRow = details.turns.find(isOpenTurn);
    const open = openRow ? await this.openTurn(caller, head, openRow.id) : NEW_TURN;
    const exact = { ...details, executions: await this.exactInputs.add(details.executions) };
    const isAtWork = summary.state === 'Processing' || summary.state === 'AwaitingApproval';
    const waits_for =
      summary.state === 'Processing' && openRow?.state === 'paused' ? waitsFor(open) : undefined;
    const oldest = hasMore ? shown[0] : undefined;
    return {
      conversation: { ...toConversation({ ...summary, tenant: head.tenant }, unanswered), waits_for },
      held: (isAtWork && (await hasHeldTurns(this.log, id))) || undefined,
      turns: shown.map((turn) => turnState(id, turn, exact, open, viewing)),
      ...ofConversation,
      stream_cursor: head.version,
      next_cursor: oldest ? writeCursor({ time: rowTime(oldest.started_at), id }) : null,
    };
  }

  private async openTurn(caller: Caller, { conversation_id, version }: HeadRow, turnId: string) {
    const last = await this.conversations.headForColleagues(caller, conversation_id);
    if (!last) throw threadNotFound();
    return this.past.turnAt(version, turnId, last);
  }
}

/** `limit` counts turns. */
async function readTables(db: EntityManager, request: PageRequest, viewing: Viewing) {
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
  const summary = await conversationSummary(db, conversationId);
  return {
    head: await conversationHead(db, conversationId),
    summary,
    unanswered: await unansweredSince(db, summary ? [summary] : []),
    shown,
    hasMore: page.hasMore || shown.length < page.turns.length,
    details: isForEndUser ? publicDetails(details) : details,
    gates: (await listing({ limit: MAX_GATES }, findGates, (gate) => offeredGate(gate, viewing))).items,
    always_allowed: (await alwaysGates(db, conversationId)).map(alwaysAllowed),
    ...(await conversationTotals(db, conversationId)),
  };
}

/** The first turn's start is the cursor to older ones, so it must share that time with none of them. */
function newest(turns: MarkedTurn[], limit: number): MarkedTurn[] {
  const firstUnfinished = turns.findIndex((turn) => turn.state === 'Processing');
  const unfinishedAndOneBefore = firstUnfinished < 0 ? 0 : turns.length - firstUnfinished + 1;
  const first = turns.at(-Math.max(limit, unfinishedAndOneBefore));
  return first ? turns.slice(turns.findIndex((turn) => turn.started_at === first.started_at)) : turns;
}
