import { Injectable } from '@nestjs/common';
import { IsOptional } from 'class-validator';
import type { Listing, LoggedEvent } from '@threadlog/client';
import type { Caller } from '@threadlog/commands';
import { userMessageId } from '@threadlog/events';
import type { ThreadlogEvent } from '@threadlog/events';
import { apiTime, assistantRowId, HistoryDatabase, messageRows, toolCallsRowId } from '@threadlog/history';
import { Conversations } from '../conversations/conversations';
import { endsTurn, PastEvents } from '../conversations/past-events';
import { ProjectionWaiter } from '../conversations/projection-waiter';
import { IsId, IsWholeNumber } from '../http/fields';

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

    const events: ThreadlogEvent[] = [];
    for await (const event of this.past.read(start, head)) {
      if (turnId && event.turnid !== turnId) continue;
      if (event.version > after) events.push(event);
      if (events.length > limit || (turnId && endsTurn(event))) break;
    }
    const shown = events.slice(0, limit);
    const found = await this.database.read((db) => messageRows(db, conversationId, shown.flatMap(rowIdsOf)));
    const rows = new Map(
      found.map(({ id, role, content, created_at }) => [
        id,
        { id, role, content, created_at: apiTime(created_at) },
      ]),
    );
    return {
      items: shown.map((event) => ({ event, rows: rowIdsOf(event).flatMap((id) => rows.get(id) ?? []) })),
      next_cursor: events.length > limit ? String(shown.at(-1)?.version) : null,
    };
  }
}

function rowIdsOf(event: ThreadlogEvent): string[] {
  if (event.type === 'V1RowImported') return [event.data.id];
  if (event.type !== 'ThreadCompleted') return [];
  return [userMessageId, toolCallsRowId, assistantRowId].map((idOf) =>
    idOf(event.subject, event.turnid ?? ''),
  );
}
