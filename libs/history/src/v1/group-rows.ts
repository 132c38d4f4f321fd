import type { V1Row } from './types';

/**
 * Splits rows, oldest first, into `user [tool_calls] [assistant]` runs and single other rows.
 * A page that ends between two groups splits no turn.
 */
export function groupRows<Row extends Pick<V1Row, 'role'>>(rows: readonly Row[]): Row[][] {
  const groups: Row[][] = [];
  for (let start = 0; start < rows.length;) {
    let end = start + 1;
    if (rows[start]?.role === 'user') {
      if (rows[end]?.role === 'tool_calls') end++;
      if (rows[end]?.role === 'assistant') end++;
    }
    groups.push(rows.slice(start, end));
    start = end;
  }
  return groups;
}
