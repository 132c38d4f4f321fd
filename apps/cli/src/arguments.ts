import { InvalidArgumentError } from 'commander';
import { isUsableName, isUuid, NAME_RULE } from '@threadlog/events';
import { DURATION_RULE, parseDuration } from '@threadlog/settings';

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

/** In milliseconds. */
export function duration(text: string): number {
  const ms = parseDuration(text);
  if (ms !== undefined) return ms;
  throw new InvalidArgumentError(`It must be ${DURATION_RULE}.`);
}
