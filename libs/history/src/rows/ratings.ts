import { isSameRater, ratingChange } from '@threadlog/turn';
import type { RatingEvent } from '@threadlog/turn';
import type { FeedbackRow } from '../entities';
import type { RatingRemoval, RowChange } from './view';

export const ratingKey = ({ id, by_owner, given_by }: FeedbackRow) => `${id} ${by_owner} ${given_by}`;

export const removes = ({ ratingOf, by }: RatingRemoval, row: FeedbackRow) =>
  row.id === ratingOf && (by === 'all' || isSameRater(by, row));

export function ratingRows(event: RatingEvent): RowChange[] {
  const { ends, gives } = ratingChange(event);
  const id = event.data.turn_id;
  const removal: RowChange = { table: 'turn_feedback', ratingOf: id, by: ends };
  if (!gives) return [removal];
  const row = {
    ...gives,
    conversation_id: event.subject,
    id,
    comment: gives.comment ?? null,
    created_at: event.time,
  };
  // A row takes the place of its rater's earlier one by itself.
  return [...(ends === 'all' ? [removal] : []), { table: 'turn_feedback', row }];
}
