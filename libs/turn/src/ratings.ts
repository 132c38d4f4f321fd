import type { ThreadlogEvent } from '@threadlog/events';

export interface Rater {
  given_by: string;
  /** An admin may have the same id as the conversation's owner. */
  by_owner: boolean;
}

export interface Rating extends Rater {
  score: 1 | -1;
  comment?: string;
}

export type RatingEvent = ThreadlogEvent<'FeedbackGiven' | 'FeedbackWithdrawn'>;

export const isSameRater = (a: Rater, b: Rater) => a.by_owner === b.by_owner && a.given_by === b.given_by;

/** Whose ratings of its turn an event ends, and the one that it gives. */
export function ratingChange({ type, data, userid }: RatingEvent): { ends: Rater | 'all'; gives?: Rating } {
  const rater = { given_by: data.given_by, by_owner: data.by_owner ?? data.given_by === userid };
  if (type === 'FeedbackWithdrawn') return { ends: rater };
  // In formats 1 and 2 a turn has one rating, and their events still mean that.
  const ends = data.by_owner === undefined ? 'all' : rater;
  return { ends, gives: { ...rater, score: data.score, comment: data.comment } };
}

/** One turn's ratings after an event, oldest first. */
export function ratingsAfter(ratings: readonly Rating[] = [], event: RatingEvent): Rating[] {
  const { ends, gives } = ratingChange(event);
  const kept = ends === 'all' ? [] : ratings.filter((rating) => !isSameRater(rating, ends));
  return gives ? [...kept, gives] : kept;
}

/** The one that a replay goes by. Nobody's thumb up hides a complaint, and the owner's words come first. */
export function decisiveRating(ratings: readonly Rating[] = []): Rating | undefined {
  const complaints = ratings.filter(({ score }) => score < 0);
  const candidates = complaints.length > 0 ? complaints : ratings;
  return candidates.find(({ by_owner }) => by_owner) ?? candidates.at(-1);
}
