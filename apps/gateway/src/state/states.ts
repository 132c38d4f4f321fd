import { Injectable, NotFoundException } from '@nestjs/common';
import type { EntityManager } from 'typeorm';
import type { ConversationState } from '@threadlog/client';
import type { StoredEvent } from '@threadlog/event-log';
import type { Caller, ThreadlogEvent } from '@threadlog/events';
import {
  conversationHead,
  conversationSummary,
  conversationTotals,
  HistoryDatabase,
  historyPage,
  openGates,
  turnDetails,
} from '@threadlog/history';
import type { TurnRow, V1Turn } from '@threadlog/history';
import { toThread } from '../chat/threads';
import { Conversations } from '../conversations/conversations';
import { PastEvents } from '../conversations/past-events';
import { ProjectionWaiter } from '../conversations/projection-waiter';
import { pendingGate } from '../gates/pending-gate';
import { rowTime } from '../http/fields';
import { listing, readCursor, writeCursor } from '../http/paging';
import type { PageQuery } from '../http/paging';
import { openCalls } from './open-calls';
import type { OpenCalls } from './open-calls';
import { isOpen, turnState } from './turn-state';

const DEFAULT_TURNS = 20;
const ROWS_PER_TURN = 3;
const MAX_GATES = 1000;

/** A conversation as the tables have it at one moment, with its running calls from the log at that same version. */
@Injectable()
export class States {
  constructor(
    private readonly conversations: Conversations,
    private readonly projection: ProjectionWaiter,
    private readonly database: HistoryDatabase,
    private readonly past: PastEvents,
  ) {}

  async read(caller: Caller, conversationId: string, query: PageQuery): Promise<ConversationState> {
    const before = query.cursor === undefined ? undefined : readCursor(query.cursor).time;
    const limit = Number(query.limit ?? DEFAULT_TURNS);
    await this.projection.reach(await this.conversations.head(caller, conversationId));
    const { head, summary, shown, hasMore, details, gates, totals } = await this.database.snapshot((db) =>
      readTables(db, conversationId, limit, before),
    );
    if (!head || !summary) throw new NotFoundException('Thread not found.');

    const open = details.turns.find(isOpen);
    const calls: OpenCalls = open
      ? await openCalls(
          this.eventsOf(open, await this.conversations.head(caller, conversationId), head.version),
        )
      : new Map<string, null>();
    const oldest = hasMore ? shown[0] : undefined;
    return {
      conversation: { ...toThread(summary), user_id: summary.user_id },
      turns: shown.map((turn) => turnState(conversationId, turn, details, calls)),
      gates,
      ...totals,
      stream_cursor: head.version,
      next_cursor: oldest ? writeCursor({ time: rowTime(oldest.started_at), id: conversationId }) : null,
    };
  }

  private async *eventsOf(
    turn: TurnRow,
    last: StoredEvent,
    upToVersion: number,
  ): AsyncGenerator<ThreadlogEvent> {
    const start = { version: turn.received_version, sequence: turn.received_sequence };
    for await (const event of this.past.read(start, last)) {
      if (event.version > upToVersion) return;
      if (event.turnid === turn.id) yield event;
    }
  }
}

async function readTables(db: EntityManager, conversationId: string, limit: number, before?: string) {
  const page = await historyPage(db, { conversationId, limit: limit * ROWS_PER_TURN, before });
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
    details,
    gates: (await listing({ limit: String(MAX_GATES) }, findGates, pendingGate)).items,
    totals: await conversationTotals(db, conversationId),
  };
}

/** The first turn's start is the cursor to older ones, so it must share that time with none of them. */
function newest(turns: V1Turn[], limit: number): V1Turn[] {
  const unfinished = turns.filter((turn) => turn.state === 'Processing').length;
  const unfinishedAndOneBefore = unfinished > 0 ? unfinished + 1 : 0;
  const first = turns.at(-Math.max(limit, unfinishedAndOneBefore));
  return first ? turns.slice(turns.findIndex((turn) => turn.started_at === first.started_at)) : turns;
}
