import { Controller, NotFoundException } from '@nestjs/common';
import { omit } from 'es-toolkit/object';
import { apiTime, conversationSummary, historyPage, recentConversations } from '@threadlog/history';
import type { V1Turn } from '@threadlog/history';
import { pendingGate, toThread } from '../../api/present';
import { Conversations } from '../../conversations/conversations';
import { readBy } from '../../conversations/raters';
import { Tables } from '../../conversations/tables';
import { Route } from '../../http/route';
import type { Input } from '../../http/route';
import { GatewaySettings } from '../../settings';

const LISTED_THREADS = 500;
const DEFAULT_LIMIT = 50;
const MAX_LIMIT = 1000;

@Controller()
export class HistoryController {
  constructor(
    private readonly conversations: Conversations,
    private readonly tables: Tables,
    private readonly settings: GatewaySettings,
  ) {}

  @Route('GET /api/chat/threads', "The user's 500 most recently active conversations", {
    gives: 'ThreadList',
  })
  async threads({ caller }: Input) {
    const assistant = await this.conversations.assistant(caller);
    const activeId = await this.conversations.activeId(caller);
    await this.tables.reach(assistant);
    const own = await this.tables.read((db) => conversationSummary(db, assistant.conversationId));
    const recent = await this.tables.read((db) => recentConversations(db, caller, LISTED_THREADS));
    return {
      assistant_thread: own ? toThread(own) : null,
      threads: recent.filter(({ id }) => id !== assistant.conversationId).map(toThread),
      active_thread: activeId ?? null,
    };
  }

  @Route('GET /api/chat/history', 'A page of whole turns, oldest first', {
    takes: 'HistoryQuery',
    gives: 'HistoryPage',
  })
  async history({ caller, fields }: Input<'HistoryQuery'>) {
    const conversationId = fields.thread_id ?? (await this.conversations.activeId(caller));
    if (conversationId === undefined) throw new NotFoundException('No active thread. Pass thread_id.');
    const head = await this.tables.headToRead(caller, conversationId);

    const { before } = fields;
    // v1 had no maximum, so a larger limit is a smaller page and not an error.
    const limit = Math.min(fields.limit ?? DEFAULT_LIMIT, MAX_LIMIT);
    const servesV1Page = this.settings.THREADLOG_V1_PAGE;
    const page = await this.tables.snapshot((db) =>
      historyPage(db, {
        conversationId,
        limit,
        before,
        repliesWithErrors: servesV1Page,
        ...readBy(caller, head),
      }),
    );
    const unfinished = before ? [] : page.turns.filter((turn) => turn.state === 'Processing');
    // v1's page shows the message of `in_progress` a second time, unless that is the last turn.
    const running = servesV1Page ? unfinished.at(-1) : unfinished[0];
    return {
      thread_id: conversationId,
      turns: page.turns.map((turn) => omit(turn, ['ratings'])),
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
