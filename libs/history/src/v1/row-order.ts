import type { V1Row } from './types';

/** The key in a conversation's metadata that lists, in order, rows of equal time which their roles cannot order. */
export const ROW_ORDER_KEY = 'threadlog_row_order';

const ROLES = ['user', 'tool_calls', 'assistant'];
const rank = (role: string) => (ROLES.includes(role) ? ROLES.indexOf(role) : ROLES.length);
const compare = (a: string, b: string) => Number(a > b) - Number(a < b);

/** By time. Only imported rows can share one; they go by `listed`, or else as a turn's rows do. */
export function inTurnOrder<Row extends Omit<V1Row, 'content'>>(
  rows: readonly Row[],
  listed: readonly unknown[] = [],
): Row[] {
  const places = new Map(listed.map((id, index) => [id, index]));
  const place = ({ id }: Row) => places.get(id) ?? listed.length;
  return rows.toSorted(
    (a, b) =>
      compare(a.created_at, b.created_at) ||
      place(a) - place(b) ||
      rank(a.role) - rank(b.role) ||
      compare(a.id, b.id),
  );
}
