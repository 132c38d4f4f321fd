import { NO_TOTALS } from '@threadlog/events';
import type { TurnRow } from '../entities';
import { toRowTime } from './time';
import type { RowChange, Projected, View } from './view';

/** The turn is stopped at once, but stays in the queue, which keeps its place among the others. */
export function messageWithdrawn(view: View, turnId: string | undefined, clock: number): Projected {
  const message = view.queued.find(({ id }) => id === turnId);
  if (!message) throw new Error('it withdraws a message that is not queued');
  const row: TurnRow = {
    ...message,
    state: 'stopped',
    reason: 'withdrawn',
    ...NO_TOTALS,
    ended_at: toRowTime(clock),
  };
  const queued = view.queued.map((other) => (other === message ? row : other));
  return { view: { ...view, head: { ...view.head, clock }, queued }, changes: [{ table: 'turns', row }] };
}

/** History is ordered by when turns began, and no two overlap. So a withdrawn one begins and ends as its place comes up. */
export function withWithdrawnPlaced(projected: Projected): Projected {
  const { view, changes } = projected;
  if (view.open || view.queued[0]?.state !== 'stopped') return projected;
  const next = view.queued.findIndex(({ state }) => state === 'queued');
  const withdrawn = next < 0 ? view.queued : view.queued.slice(0, next);
  const placed = withdrawn.map((turn, index): RowChange => {
    const at = toRowTime(view.head.clock + index + 1);
    return { table: 'turns', row: { ...turn, started_at: at, ended_at: at } };
  });
  const head = { ...view.head, clock: view.head.clock + withdrawn.length };
  return {
    view: { ...view, head, queued: view.queued.slice(withdrawn.length) },
    changes: [...changes, ...placed],
  };
}
