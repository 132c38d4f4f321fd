import { Injectable } from '@nestjs/common';
import { IsOptional } from 'class-validator';
import type { Listing, LoggedEvent } from '@threadlog/client';
import { userMessageId } from '@threadlog/events';
import type { Caller, ThreadlogEvent } from '@threadlog/events';
import { apiTime, assistantRowId, HistoryDatabase, messageRows, toolCallsRowId } from '@threadlog/history';
import { Conversations } from '../conversations/conversations';
import { endsTurn, PastEvents } from '../conversations/past-events';
import { ProjectionWaiter } from '../conversations/projection-waiter';
import { IsId, IsWholeNumber } from '../http/fields';
import { takePage } from '../http/paging';

export class EventPageQuery {
  @IsOptional() @IsId() turn_id?: string;
  @IsOptional() @IsWholeNumber(1, 1000) limit?: string;
  @IsOptional() @IsWholeNumber(0) cursor?: string;
}

/** A conversation's events, each beside the v1 rows that it became. */
@Injectable()
export class EventPages {
  constructor(
    private readonly conversations: Conversations,
    private readonly projection: ProjectionWaiter,
    private readonly database: HistoryDatabase,
    private readonly past: PastEvents,
  ) {}

  async read(caller: Caller, conversationId: string, query: EventPageQuery): Promise<Listing<LoggedEvent>> {
    const head = await this.conversations.head(caller, conversationId);
    await this.projection.reach(head);
    const turnId = query.turn_id?.toLowerCase();
    const after = Number(query.cursor ?? 0);
    const limit = Number(query.limit ?? 100);
    const start = turnId ? await this.past.startOfTurn(head, turnId) : await this.past.startNear(head, after);

    const events = wanted(this.past.read(start, head), after, turnId);
    const { items, hasMore } = await takePage(this.withRows(events), limit);
    return { items, next_cursor: hasMore ? String(items.at(-1)?.event.version) : null };
  }

  private async *withRows(events: AsyncIterable<ThreadlogEvent>): AsyncGenerator<LoggedEvent> {
    for await (const event of events) {
      const ids = rowIdsOf(event);
      const found = await this.database.read((db) => messageRows(db, event.subject, ids));
      const rows = ids
        .flatMap((wantedId) => found.find(({ id }) => id === wantedId) ?? [])
        .map(({ id, role, content, created_at }) => ({ id, role, content, created_at: apiTime(created_at) }));
      yield { event, rows };
    }
  }
}

async function* wanted(events: AsyncIterable<ThreadlogEvent>, after: number, turnId?: string) {
  for await (const event of events) {
    if (turnId && event.turnid !== turnId) continue;
    if (event.version > after) yield event;
    if (turnId && endsTurn(event)) return;
  }
}

function rowIdsOf(event: ThreadlogEvent): string[] {
  if (event.type === 'V1RowImported') return [event.data.id];
  if (event.type !== 'ThreadCompleted') return [];
  return [userMessageId, toolCallsRowId, assistantRowId].map((idOf) =>
    idOf(event.subject, event.turnid ?? ''),
  );
}
