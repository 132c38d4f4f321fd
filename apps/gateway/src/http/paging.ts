import { BadRequestException } from '@nestjs/common';
import { IsOptional, IsString } from 'class-validator';
import { isUuid } from '@threadlog/events';
import { IsTime, IsWholeNumber } from './fields';

export class PageQuery {
  @IsOptional() @IsWholeNumber(1, 1000) limit?: string;
  @IsOptional() @IsString() cursor?: string;
}

export class PeriodQuery {
  @IsOptional() @IsTime() since?: string;
  @IsOptional() @IsTime() until?: string;
}

export interface Keyset {
  time: string;
  id: string;
}

export interface Listing<Item> {
  items: Item[];
  next_cursor: string | null;
}

/** One page of rows that are ordered by time and id. `find` is asked for one more, to learn whether there are more. */
export async function listing<Row extends { id: string; created_at: string }, Item>(
  query: PageQuery,
  find: (page: { after?: Keyset; limit: number }) => Promise<Row[]>,
  present: (row: Row) => Item,
): Promise<Listing<Item>> {
  const limit = Number(query.limit ?? 100);
  const rows = await find({
    after: query.cursor === undefined ? undefined : readCursor(query.cursor),
    limit: limit + 1,
  });
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return {
    items: rows.slice(0, limit).map(present),
    next_cursor: last ? writeCursor({ time: last.created_at, id: last.id }) : null,
  };
}

export function writeCursor({ time, id }: Keyset): string {
  return Buffer.from(`${time} ${id}`).toString('base64url');
}

export function readCursor(cursor: string): Keyset {
  const [time = '', id] = Buffer.from(cursor, 'base64url').toString().split(' ');
  const isTime = /^[1-9]\d{3}-.*\.\d{6}Z$/.test(time) && new Date(time).toJSON() === `${time.slice(0, -4)}Z`;
  if (isTime && isUuid(id)) return { time, id };
  throw new BadRequestException('cursor must be the next_cursor of an earlier page');
}
