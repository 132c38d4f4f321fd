import type { MessageRow, TurnRow } from '../entities';
import { apiTime, buildTurns, groupRows, readCall } from '../v1';
import type { V1Turn } from '../v1';
import { storedCall } from './stored-call';
import type { CallOutcome } from './stored-call';

/** One turn of history: its v1 rows, or the turn itself where it has none. */
export type PageItem = { time: string } & ({ rows: MessageRow[] } | { turn: TurnRow });

export interface Page {
  /** Oldest first. */
  items: PageItem[];
  hasMore: boolean;
}

/** A turn has at most three rows, so the rows of this many times beyond a page's ends show where its turns begin and end. */
export const SPARE_TIMES = 4;

export interface Candidates {
  /** Oldest first: the rows of `limit + SPARE_TIMES` times before `before`, and of `SPARE_TIMES` from it on. */
  rows: MessageRow[];
  /** The newest `limit + 1` turns that began before `before` and have no rows. */
  rowless: TurnRow[];
  /** In the queue's order. They belong to the newest page, whatever its limit. */
  queued: TurnRow[];
}

/** The newest whole turns that began before `before` and make up `limit` rows. */
export function selectPage({ rows, rowless, queued }: Candidates, limit: number, before?: string): Page {
  const older: PageItem[] = [
    ...groupRows(rows).map((group) => ({ time: group[0]?.created_at ?? '', rows: group as MessageRow[] })),
    ...rowless.map((turn) => ({ time: turn.started_at ?? turn.received_at, turn })),
  ]
    .filter(({ time }) => before === undefined || time < before)
    .sort((a, b) => Number(a.time > b.time) - Number(a.time < b.time));

  let first = older.length;
  for (let size = 0; size < limit && first > 0;) {
    const item = older[--first];
    size += item && 'rows' in item ? item.rows.length : 1;
  }
  // The next page is asked for by time, so turns of one time must share a page.
  while (first > 0 && older[first - 1]?.time === older[first]?.time) first--;
  const waiting = queued.map((turn) => ({ time: turn.received_at, turn }));
  return { items: [...older.slice(first), ...waiting], hasMore: first > 0 };
}

const STATES = {
  queued: 'Processing',
  running: 'Processing',
  paused: 'Processing',
  completed: 'Completed',
  failed: 'Failed',
  stopped: 'Interrupted',
} as const;

/** `calls` are those of the page's rowless turns, in the order in which they were asked for. */
export function pageTurns({ items }: Page, calls: readonly (CallOutcome & { turn_id: string })[]): V1Turn[] {
  // Built together, because v1's budget for images spans a response.
  const fromRows = buildTurns(items.flatMap((item) => ('rows' in item ? item.rows : []))).values();
  const turns = items.flatMap((item): V1Turn | [] => {
    if ('turn' in item)
      return rowlessTurn(
        item.turn,
        calls.filter((call) => call.turn_id === item.turn.id),
      );
    const isTurn = item.rows.some(({ role }) => role === 'user' || role === 'assistant');
    return (isTurn && fromRows.next().value) || [];
  });
  return turns.map((turn, turn_number) => ({ ...turn, turn_number }));
}

function rowlessTurn(turn: TurnRow, calls: CallOutcome[]): V1Turn {
  const isStopped = turn.state === 'stopped';
  return {
    turn_number: 0,
    user_message_id: turn.user_message_id,
    user_input: turn.user_input,
    response: isStopped ? turn.partial_text : null,
    state: STATES[turn.state],
    started_at: apiTime(turn.started_at ?? turn.received_at),
    completed_at: isStopped && turn.ended_at ? apiTime(turn.ended_at) : null,
    tool_calls: calls.map((call) => readCall(storedCall(call))),
  };
}
