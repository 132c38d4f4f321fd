import { Controller, ForbiddenException } from '@nestjs/common';
import type { LoggedEvent } from '@threadlog/api/client';
import { userMessageId } from '@threadlog/events';
import type { Caller, ThreadlogEvent } from '@threadlog/events';
import { apiTime, assistantRowId, messageRows, rowsWhere, toolCallsRowId } from '@threadlog/history';
import { START } from '@threadlog/log';
import { NatsLog } from '@threadlog/log-nats';
import { endingOf, isJoiningOf } from '@threadlog/turn';
import { NotForEndUsers } from '../auth/auth.guard';
import { PastEvents } from '../conversations/past-events';
import { instructionsOf, noSuchStep, stepNamed } from '../conversations/step-instructions';
import { Tables } from '../conversations/tables';
import { rawEventFor } from '../feeds/public-items';
import { takePage } from '../http/paging';
import { Route } from '../http/route';
import type { Input } from '../http/route';
import { readId } from '../http/validation';

@Controller()
export class LogController {
  constructor(
    private readonly tables: Tables,
    private readonly past: PastEvents,
    private readonly nats: NatsLog,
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
    const { items, hasMore } = await takePage(this.withRows(caller, events), limit);
    return { items, next_cursor: hasMore ? String(items.at(-1)?.event.version) : null };
  }

  @Route(
    'GET /api/conversations/:id/model-steps/:stepId/instructions',
    'The instructions that a step was given, for admins',
    {
      gives: 'StepInstructions',
    },
  )
  async instructions({ caller, id, params }: Input) {
    if (!caller.admin) throw new ForbiddenException("This route needs an admin's token.");
    const stepId = readId(params.stepId ?? '', 'stepId');
    const head = await this.tables.head(caller, id);
    const row = await this.tables.read((db) =>
      rowsWhere(db, 'model_steps', { conversation_id: id, id: stepId }).getOne(),
    );
    if (!row) throw noSuchStep();
    const start = await this.past.startOfTurn(head, row.turn_id);
    const { agent, release, instructions = [] } = (await stepNamed(stepId, this.past.read(start, head))).data;
    const text = await instructionsOf(instructions, this.nats.state, () => this.past.read(START, head));
    return { agent, release, text };
  }

  private async *withRows(
    caller: Caller,
    events: AsyncIterable<ThreadlogEvent>,
  ): AsyncGenerator<LoggedEvent> {
    for await (const event of events) {
      const ids = rowIdsOf(event);
      const found = await this.tables.read((db) => messageRows(db, event.subject, ids));
      const rows = ids
        .flatMap((wantedId) => found.find(({ id }) => id === wantedId) ?? [])
        .map(({ id, role, content, created_at }) => ({ id, role, content, created_at: apiTime(created_at) }));
      yield { event: rawEventFor(caller, event), rows };
    }
  }
}

async function* wanted(events: AsyncIterable<ThreadlogEvent>, after: number, turnId?: string) {
  for await (const event of events) {
    // A steer that joins a turn has no other ending.
    const isItsJoining = isJoiningOf(event, turnId);
    if (turnId && event.turnid !== turnId && !isItsJoining) continue;
    if (event.version > after) yield event;
    if (isItsJoining || (turnId && endingOf(event))) return;
  }
}

function rowIdsOf(event: ThreadlogEvent): string[] {
  if (event.type === 'V1RowImported') return [event.data.id];
  if (event.type !== 'ThreadCompleted') return [];
  return [userMessageId, toolCallsRowId, assistantRowId].map((idOf) =>
    idOf(event.subject, event.turnid ?? ''),
  );
}
