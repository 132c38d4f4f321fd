import { InvalidArgumentError } from 'commander';
import { isUuid } from '@threadlog/events';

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
  if (/^[^\p{Cc}\p{Cs}]{1,256}$/u.test(text) && text.trim() !== '') return text;
  throw new InvalidArgumentError('It must have 1 to 256 characters, and no control characters.');
}
