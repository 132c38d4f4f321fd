import { groupBy } from 'es-toolkit/array';
import type { Draft, EventData } from '@threadlog/events';
import { buildTurns, inTurnOrder } from '../index';
import type { Incoming } from './incoming';

export type V1Message = Omit<EventData<'V1RowImported'>, 'data_ref'>;
export type V1Conversation = NonNullable<EventData<'ConversationStarted'>['v1']> & {
  id: string;
  user_id: string;
};

export const v1Place = (id: string) => `v1 conversation ${id}`;

/** `stored` is ordered by time, and then as the rows lie in v1's table. */
export function fromV1({ id, user_id, ...conversation }: V1Conversation, stored: V1Message[]): Incoming {
  const { rows, rowOrder } = settleTies(stored);
  const v1 = { ...conversation, ...(rowOrder.length > 0 && { row_order: rowOrder }) };
  const drafts: Draft[] = [
    { type: 'ConversationStarted', data: { v1 } },
    ...rows.map((data): Draft => ({ type: 'V1RowImported', data })),
  ];
  const turns = buildTurns(rows);
  return {
    id,
    userId: user_id,
    place: v1Place(id),
    drafts,
    bytes: rows.reduce((sum, { content }) => sum + content.length, 0),
    turns: turns.length,
    toolCalls: turns.reduce((sum, turn) => sum + turn.tool_calls.length, 0),
  };
}

/**
 * v1 gives rows of one time no order. Those that make one turn are ordered by their roles, as readers do by
 * themselves. Any others stay as they were written, and `rowOrder` lists them for readers.
 */
function settleTies(stored: V1Message[]): { rows: V1Message[]; rowOrder: string[] } {
  const rows: V1Message[] = [];
  const rowOrder: string[] = [];
  for (const tied of Object.values(groupBy(stored, (row) => row.created_at))) {
    const byRole = inTurnOrder(tied);
    const roles = byRole.map(({ role }) => role).join(' ');
    const awaitsReply = ['user', 'tool_calls'].includes(rows.at(-1)?.role ?? '');
    const isOneTurn = !awaitsReply && /^user( tool_calls)?( assistant)?$/.test(roles);
    const needsList = !isOneTurn && tied.some((row, index) => row !== byRole[index]);
    for (const row of isOneTurn ? byRole : tied) {
      rows.push(row);
      if (needsList) rowOrder.push(row.id);
    }
  }
  return { rows, rowOrder };
}
