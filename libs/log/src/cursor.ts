/**
 * A place in the whole log. Only this file and a log's own code know that it is a number.
 * It is typed as a symbol so that the compiler refuses `<`, arithmetic and printing. `===` works.
 */
export type Cursor = symbol & { readonly opaque: 'Cursor' };

/** For a log's own code, and for reading a cursor from a table or a request. */
export const cursorAt = (sequence: number) => sequence as unknown as Cursor;

/** The form in which tables hold a cursor and users see it. */
export const sequenceOf = (cursor: Cursor) => cursor as unknown as number;

/** Before the first event. */
export const LOG_START = cursorAt(0);

/** For `sort`: the earlier cursor comes first. */
export const compareCursors = (one: Cursor, other: Cursor) => sequenceOf(one) - sequenceOf(other);

export const isAfter = (cursor: Cursor, other: Cursor) => compareCursors(cursor, other) > 0;

export const isBefore = (cursor: Cursor, other: Cursor) => compareCursors(cursor, other) < 0;

export const hasReached = (cursor: Cursor, target: Cursor) => !isBefore(cursor, target);

export const laterOf = (one: Cursor, other: Cursor) => (isAfter(one, other) ? one : other);

export const earlierOf = (one: Cursor, other: Cursor) => (isBefore(one, other) ? one : other);

/** Reading after the result begins with the event at `cursor`. */
export const justBefore = (cursor: Cursor) => cursorAt(Math.max(0, sequenceOf(cursor) - 1));

/** How many events were appended after `from`, up to `to`. Erased ones count too. */
export const eventsBetween = (from: Cursor, to: Cursor) => Math.max(0, compareCursors(to, from));
