import { Controller } from '@nestjs/common';
import type { LoggedEvent } from '@threadlog/api/client';
import { userMessageId } from '@threadlog/events';
import type { ThreadlogEvent } from '@threadlog/events';
import { apiTime, assistantRowId, messageRows, toolCallsRowId } from '@threadlog/history';
import { endingOf } from '@threadlog/turn';
import { NotForEndUsers } from '../auth/auth.guard';
import { PastEvents } from '../conversations/past-events';
import { Tables } from '../conversations/tables';
import { takePage } from '../http/paging';
import { Route } from '../http/route';
import type { Input } from '../http/route';

@Controller()
export class LogController {
  constructor(
    private readonly tables: Tables,
    private readonly past: PastEvents,
  ) {}

  @Route('GET /api/conversations/:id/log', 'The events, each beside the v1 rows that it became', {
    takes: 'EventPageQuery',
    gives: 'LoggedEvents',
  })
  @NotForEndUsers()
  async log({ caller, id, fields }: Input<'EventPageQuery'>) {
    const { turn_id: turnId, cursor: after = 0, limit = 100 } = fields;
    const head = await this.tables.head(caller, id);
    const start = turnId ? await this.past.startOfTurn(head, turnId) : await this.past.startNear(head, after);
    const events = wanted(this.past.read(start, head), after, turnId);
    const { items, hasMore } = await takePage(this.withRows(events), limit);
    return { items, next_cursor: hasMore ? String(items.at(-1)?.event.version) : null };
  }

  private async *withRows(events: AsyncIterable<ThreadlogEvent>): AsyncGenerator<LoggedEvent> {
    for await (const event of events) {
      const ids = rowIdsOf(event);
      const found = await this.tables.read((db) => messageRows(db, event.subject, ids));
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
    if (turnId && endingOf(event)) return;
  }
}

function rowIdsOf(event: ThreadlogEvent): string[] {
  if (event.type === 'V1RowImported') return [event.data.id];
  if (event.type !== 'ThreadCompleted') return [];
  return [userMessageId, toolCallsRowId, assistantRowId].map((idOf) =>
    idOf(event.subject, event.turnid ?? ''),
  );
}
