import { InvalidArgumentError } from 'commander';
import { z } from 'zod';
import { DURATION_RULE, isUsableName, isUuid, NAME_RULE, parseDuration } from '@threadlog/events';

export function uuid(text: string): string {
  const id = text.toLowerCase();
  if (isUuid(id)) return id;
  throw new InvalidArgumentError('It must be a UUID.');
}

export function positiveInteger(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number of at least 1.');
}

export function userId(text: string): string {
  if (isUsableName(text)) return text;
  throw new InvalidArgumentError(`It must have ${NAME_RULE}.`);
}

/** An empty one stands for no tenant. */
export const tenantName = (text: string) => text && userId(text);

/** In milliseconds. */
export function duration(text: string): number {
  const ms = parseDuration(text);
  if (ms !== undefined) return ms;
  throw new InvalidArgumentError(`It must be ${DURATION_RULE}.`);
}

const isoTime = z.union([
  z.iso.date(),
  z.iso.datetime({ offset: true }),
  z.iso.datetime({ offset: true, precision: -1 }),
]);

/** In milliseconds. A time of day needs its zone, and a date alone means midnight in UTC. */
export function moment(text: string): number {
  const age = parseDuration(text);
  if (age !== undefined) return Date.now() - age;
  if (isoTime.safeParse(text).success) return Date.parse(text);
  throw new InvalidArgumentError(
    'It must be an age such as 7d, a date such as 2026-03-01, or a time such as 2026-03-01T09:00Z.',
  );
}

export function dollars(text: string): number {
  const amount = Number(/^\$?(\d*\.?\d+)$/.exec(text)?.[1]);
  if (amount > 0) return amount;
  throw new InvalidArgumentError('It must be an amount of US dollars above 0, such as 2.50.');
}
