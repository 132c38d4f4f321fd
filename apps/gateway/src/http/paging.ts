import { BadRequestException } from '@nestjs/common';
import type { Shape } from '@threadlog/api';
import type { Listing } from '@threadlog/api/client';
import { isUuid, LIMITS } from '@threadlog/events';

export interface Keyset {
  time: string;
  id: string;
}

export const DEFAULT_LIMIT = 100;

/** A row can be over 1 MiB, so a page is read a few at a time. */
const ROWS_AT_ONCE = 32;

/** The first `limit` items, or as many as fit in a page's bytes: at least one. */
export async function takePage<Item>(source: AsyncIterable<Item>, limit: number) {
  const items: Item[] = [];
  let bytes = 0;
  for await (const item of source) {
    bytes += Buffer.byteLength(JSON.stringify(item));
    if (items.length === limit || (bytes > LIMITS.pageBytes && items.length > 0))
      return { items, hasMore: true };
    items.push(item);
  }
  return { items, hasMore: false };
}

/** One page of rows that are ordered by time and id. */
export async function listing<Row extends { id: string; created_at: string }, Item>(
  query: Shape<'PageQuery'>,
  find: (page: { after?: Keyset; limit: number }) => Promise<Row[]>,
  present: (row: Row) => Item,
): Promise<Listing<Item>> {
  const limit = query.limit ?? DEFAULT_LIMIT;
  const atOnce = Math.min(limit + 1, ROWS_AT_ONCE);
  async function* rowsAfter(after?: Keyset): AsyncGenerator<{ item: Item; place: Keyset }> {
    for (;;) {
      const rows = await find({ after, limit: atOnce });
      yield* rows.map((row) => ({ item: present(row), place: keysetOf(row) }));
      const last = rows[atOnce - 1];
      if (!last) return;
      after = keysetOf(last);
    }
  }
  const start = query.cursor === undefined ? undefined : readCursor(query.cursor);
  const { items, hasMore } = await takePage(rowsAfter(start), limit);
  const last = hasMore ? items.at(-1) : undefined;
  return { items: items.map(({ item }) => item), next_cursor: last ? writeCursor(last.place) : null };
}

const keysetOf = ({ created_at, id }: { id: string; created_at: string }): Keyset => ({
  time: created_at,
  id,
});

const encode = (...parts: (string | number)[]) => Buffer.from(parts.join(' ')).toString('base64url');
const decode = (cursor: string) => Buffer.from(cursor, 'base64url').toString().split(' ');
const isRowTime = (time: string) =>
  /^(?!0000)\d{4}-.*\.\d{6}Z$/.test(time) && new Date(time).toJSON() === `${time.slice(0, -4)}Z`;
const wrongCursor = () => new BadRequestException('cursor must be the next_cursor of an earlier page');

export const writeCursor = ({ time, id }: Keyset) => encode(time, id);

export function readCursor(cursor: string): Keyset {
  const [time = '', id] = decode(cursor);
  if (isRowTime(time) && isUuid(id)) return { time, id };
  throw wrongCursor();
}

/** A place in a ranking of a period's sums. Each page works out the whole ranking, so an offset costs nothing more. */
export interface Rank {
  offset: number;
  since: string;
  until: string;
}

export const writeRankCursor = ({ offset, since, until }: Rank) => encode(offset, since, until);

export function readRankCursor(cursor: string): Rank {
  const [offset = '', since = '', until = ''] = decode(cursor);
  if (/^\d{1,9}$/.test(offset) && isRowTime(since) && isRowTime(until))
    return { offset: Number(offset), since, until };
  throw wrongCursor();
}
