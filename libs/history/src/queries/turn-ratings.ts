import { sortBy, uniqBy } from 'es-toolkit/array';
import type { Shape } from '@threadlog/api';
import { isSameRater } from '@threadlog/turn';
import type { Rater } from '@threadlog/turn';
import type { FeedbackRow } from '../entities';

export type RatingsReader = Rater & { isAdmin: boolean };

export type ShownRatings = Pick<Shape<'TurnState'>, 'feedback' | 'ratings'>;

/** `rows` are those of one turn and its steers. */
export function ratingsShownTo(reader: RatingsReader, rows: FeedbackRow[]): ShownRatings {
  const newestFirst = sortBy(rows, ['created_at']).reverse();
  const shown = uniqBy(newestFirst, ({ by_owner, given_by }) => `${by_owner} ${given_by}`)
    .filter((row) => reader.isAdmin || isSameRater(row, reader))
    .reverse();
  const given = ({ score, comment }: FeedbackRow) => ({ score, comment: comment ?? undefined });
  const main = shown.find((row) => isSameRater(row, reader)) ?? shown.find(({ by_owner }) => by_owner);
  const ratings = shown.map((row) => ({
    ...given(row),
    given_by: row.given_by,
    own: isSameRater(row, reader),
  }));
  return { feedback: main && given(main), ratings: ratings.length > 0 ? ratings : undefined };
}
