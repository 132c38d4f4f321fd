import { Controller } from '@nestjs/common';
import type { Shape } from '@threadlog/api';
import { pausedTurnsOf } from '@threadlog/history';
import { PausedTurns } from '../conversations/paused-turns';
import { Tables } from '../conversations/tables';
import { DEFAULT_LIMIT, readCursor, takePage, writeCursor } from '../http/paging';
import type { Keyset } from '../http/paging';
import { Route } from '../http/route';
import type { Input } from '../http/route';
import { openCall } from './turn-state';

const TURNS_AT_ONCE = 100;

@Controller()
export class QuestionsController {
  constructor(
    private readonly paused: PausedTurns,
    private readonly tables: Tables,
  ) {}

  @Route(
    'GET /api/questions',
    "The calls that wait for the caller's answer, oldest first; `limit` counts turns",
    {
      takes: 'PageQuery',
      gives: 'Questions',
    },
  )
  async list({ caller, fields: { cursor, limit = DEFAULT_LIMIT } }: Input<'PageQuery'>) {
    const after = cursor === undefined ? undefined : readCursor(cursor);
    const { items, hasMore } = await takePage(this.askingTurns(caller, after), limit);
    const last = hasMore ? items.at(-1) : undefined;
    return {
      items: items.flatMap(({ questions }) => questions),
      next_cursor: last ? writeCursor(last.place) : null,
    };
  }

  private async *askingTurns(caller: Input['caller'], after?: Keyset) {
    for (;;) {
      const page = { after, limit: TURNS_AT_ONCE };
      const turns = await this.tables.read((db) => pausedTurnsOf(db, caller, page));
      for (const turn of turns) {
        const questions = (await this.paused.questionsOf(turn)).map((call): Shape<'Question'> => ({
          thread_id: turn.id,
          title: turn.title ?? undefined,
          call: openCall({ conversation_id: turn.id, id: turn.turn_id }, call, { caller }),
        }));
        after = { time: turn.created_at, id: turn.id };
        if (questions.length > 0) yield { questions, place: after };
      }
      if (turns.length < TURNS_AT_ONCE) return;
    }
  }
}
