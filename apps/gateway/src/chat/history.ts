import { Injectable, NotFoundException } from '@nestjs/common';
import type { Caller } from '@threadlog/events';
import { apiTime, HistoryDatabase, historyPage } from '@threadlog/history';
import type { V1Turn } from '@threadlog/history';
import { Conversations } from '../conversations/conversations';
import { ProjectionWaiter } from '../conversations/projection-waiter';
import { pendingGate } from '../gates/pending-gate';
import { rowTime } from '../http/fields';
import type { HistoryQuery } from './chat.dto';

const DEFAULT_LIMIT = 50;
const MAX_LIMIT = 1000;

@Injectable()
export class History {
  constructor(
    private readonly conversations: Conversations,
    private readonly projection: ProjectionWaiter,
    private readonly database: HistoryDatabase,
  ) {}

  async page(caller: Caller, query: HistoryQuery) {
    const conversationId =
      query.thread_id?.toLowerCase() ?? (await this.conversations.activeId(caller.userId));
    if (conversationId === undefined) throw new NotFoundException('No active thread. Pass thread_id.');
    await this.projection.reach(await this.conversations.head(caller, conversationId));

    // v1 had no maximum, so a larger limit is a smaller page and not an error.
    const limit = Math.min(Number(query.limit ?? DEFAULT_LIMIT), MAX_LIMIT);
    const before = query.before === undefined ? undefined : rowTime(query.before);
    const page = await this.database.snapshot((db) => historyPage(db, { conversationId, limit, before }));
    const running = before ? undefined : page.turns.find((turn) => turn.state === 'Processing');
    return {
      thread_id: conversationId,
      turns: page.turns,
      has_more: page.hasMore,
      oldest_timestamp: page.oldestTime && apiTime(page.oldestTime),
      pending_gate: page.oldestOpenGate && pendingGate(page.oldestOpenGate),
      in_progress: running && inProgress(running),
    };
  }
}

function inProgress({ turn_number, user_message_id, state, user_input, started_at }: V1Turn) {
  return { turn_number, user_message_id, state, user_input, started_at };
}
