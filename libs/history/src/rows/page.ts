import { LIMITS } from '@threadlog/events';
import type { MessageRow, TurnRow } from '../entities';
import { apiTime, buildTurns, groupRows, readCall } from '../v1';
import type { V1Turn } from '../v1';
import { storedCall } from './stored-call';
import type { CallOutcome } from './stored-call';

/** One turn of history: its v1 rows, or the turn itself where it has none. */
export type PageItem<Row = MessageRow, Turn = TurnRow> = { time: string } & (
  { rows: Row[] } | { turn: Turn }
);

/** What a page is chosen by. The texts are read only once it is. */
export type RowOutline = Omit<MessageRow, 'content'> & { bytes: number };
export type TurnOutline = Pick<TurnRow, 'id' | 'state' | 'received_at' | 'started_at'> & { bytes: number };
type ItemOutline = PageItem<RowOutline, TurnOutline>;

export interface Page<Item = PageItem> {
  /** Oldest first. */
  items: Item[];
  hasMore: boolean;
}

/** A turn has at most three rows, so the rows of this many times beyond a page's ends show where its turns begin and end. */
export const SPARE_TIMES = 4;

export interface Candidates {
  /** Oldest first: the rows of `limit + SPARE_TIMES` times before `before`, and of `SPARE_TIMES` from it on. */
  rows: RowOutline[];
  /** The newest `limit + 1` turns that began before `before` and have no rows. */
  rowless: TurnOutline[];
  /** In the queue's order. They come after every turn that has begun, and do not count towards `limit`. */
  queued: TurnOutline[];
}

/** The newest whole turns that began before `before` and make up `limit` rows, as far as they fit in a page's bytes. */
export function selectPage(
  { rows, rowless, queued }: Candidates,
  limit: number,
  before?: string,
): Page<ItemOutline> {
  const begun: ItemOutline[] = [
    ...groupRows(rows).map((group) => ({ time: group[0]?.created_at ?? '', rows: group })),
    ...rowless.map((turn) => ({ time: turn.started_at ?? turn.received_at, turn })),
  ]
    .filter(({ time }) => before === undefined || time < before)
    .sort((a, b) => Number(a.time > b.time) - Number(a.time < b.time));
  const all = [...begun, ...queued.map((turn) => ({ time: turn.received_at, turn }))];

  let first = all.length;
  let [rowCount, bytes] = [0, 0];
  for (const item of all.toReversed()) {
    const parts = 'rows' in item ? item.rows : [item.turn];
    bytes += parts.reduce((sum, part) => sum + part.bytes, 0);
    if (rowCount >= limit || (bytes > LIMITS.pageBytes && first < all.length)) break;
    first--;
    if (first < begun.length) rowCount += parts.length;
  }
  // The next page is asked for by time, so turns of one time must share a page.
  while (first > 0 && all[first - 1]?.time === all[first]?.time) first--;
  return { items: all.slice(first), hasMore: first > 0 };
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
export function pageTurns(
  { items }: Page,
  calls: readonly (CallOutcome & { turn_id: string })[],
  repliesWithErrors = false,
): V1Turn[] {
  // Built together, because v1's budget for images spans a response.
  const fromRows = buildTurns(items.flatMap((item) => ('rows' in item ? item.rows : []))).values();
  const turns = items.flatMap((item): V1Turn | [] => {
    if ('turn' in item) {
      const { id, error } = item.turn;
      const turn = rowlessTurn(
        item.turn,
        calls.filter((call) => call.turn_id === id),
      );
      return repliesWithErrors && error !== null ? { ...turn, response: `Error: ${error}` } : turn;
    }
    const isTurn = item.rows.some(({ role }) => role === 'user' || role === 'assistant');
    if (!isTurn) return [];
    return fromRows.next().value ?? [];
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
