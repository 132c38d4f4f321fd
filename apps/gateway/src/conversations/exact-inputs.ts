import { Injectable } from '@nestjs/common';
import { storableText } from '@threadlog/history';
import type { ExecutionRow } from '@threadlog/history';
import { exactInputOf } from '@threadlog/turn';
import type { FollowedTurn } from '@threadlog/turn';
import { Conversations } from './conversations';
import { PastEvents } from './past-events';

type ExactRow<Row> = Row & { input_text?: string };

/** What is left of a number that was rounded. */
const LONG_NUMBER = /[:,[]-?(\d[\d.]{15}|[\d.]+e)/;

/** The tables have a call's arguments parsed. Where that may have rounded a number, the log has their text. */
@Injectable()
export class ExactInputs {
  constructor(
    private readonly conversations: Conversations,
    private readonly past: PastEvents,
  ) {}

  async add<Row extends ExecutionRow>(rows: Row[]): Promise<ExactRow<Row>[]> {
    const turns = new Map<string, FollowedTurn | undefined>();
    const exact: ExactRow<Row>[] = [];
    for (const row of rows) {
      if (!LONG_NUMBER.test(JSON.stringify(row.input_params) ?? '')) {
        exact.push(row);
        continue;
      }
      const key = `${row.conversation_id} ${row.turn_id}`;
      if (!turns.has(key)) turns.set(key, await this.turnOf(row));
      const call = turns.get(key)?.calls.find(({ id }) => storableText(id) === row.call_id);
      exact.push({ ...row, input_text: call && exactInputOf(call) });
    }
    return exact;
  }

  private async turnOf({ conversation_id, turn_id }: ExecutionRow) {
    const head = await this.conversations.headIf(conversation_id, () => true);
    return head && this.past.turnAt(head.event.version, turn_id, head);
  }
}
