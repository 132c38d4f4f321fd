import { Injectable } from '@nestjs/common';
import type { Caller } from '@threadlog/events';
import { apiTime, conversationSummary, HistoryDatabase, recentConversations } from '@threadlog/history';
import type { ConversationSummary } from '@threadlog/history';
import { Conversations } from '../conversations/conversations';
import { ProjectionWaiter } from '../conversations/projection-waiter';
import { rowTime } from '../http/fields';

const LISTED = 500;

@Injectable()
export class Threads {
  constructor(
    private readonly conversations: Conversations,
    private readonly projection: ProjectionWaiter,
    private readonly database: HistoryDatabase,
  ) {}

  /** Needs neither an engine nor the database. */
  async create({ userId }: Caller) {
    const { conversationId, event } = await this.conversations.start(userId);
    const time = apiTime(rowTime(event.time));
    const times = { created_at: time, updated_at: time };
    return {
      id: conversationId,
      state: 'Idle',
      turn_count: 0,
      ...times,
      thread_type: 'thread',
      channel: 'gateway',
    };
  }

  async list({ userId }: Caller) {
    const assistant = await this.conversations.assistant(userId);
    const activeId = await this.conversations.activeId(userId);
    await this.projection.reach(assistant);
    const [own, recent] = await this.database.read(
      async (db) =>
        [
          await conversationSummary(db, assistant.conversationId),
          await recentConversations(db, userId, LISTED),
        ] as const,
    );
    return {
      assistant_thread: own ? toThread(own) : null,
      threads: recent.filter(({ id }) => id !== assistant.conversationId).map(toThread),
      active_thread: activeId ?? null,
    };
  }
}

export function toThread({
  id,
  state,
  turn_count,
  started_at,
  last_activity,
  title,
  metadata,
  channel,
}: ConversationSummary) {
  const text = (value: unknown) => (typeof value === 'string' ? value : undefined);
  return {
    id,
    state,
    turn_count,
    created_at: apiTime(started_at),
    updated_at: apiTime(last_activity),
    title: title ?? text(metadata.routine_name),
    thread_type: text(metadata.thread_type),
    channel,
  };
}
