import { isObject } from '@threadlog/turn';
import { isNil } from 'es-toolkit/predicate';
import { BadRecord } from './bad-record';
import { ExactNumber } from './exact-json';

export type JsonObject = Record<string, unknown>;

// Recorders write null for a field that does not apply as often as they leave it out.
export { isNil, isObject };

export function isList(value: unknown): value is unknown[] {
  return Array.isArray(value);
}

/** Whether a key or type from the file is safe to show: prose and control characters are not. */
export function isPlainName(value: unknown): value is string {
  return typeof value === 'string' && /^[\w-]{1,64}$/.test(value);
}

export function requiredString(object: JsonObject, key: string): string {
  const value = object[key];
  if (typeof value !== 'string') throw new BadRecord(`"${key}" must be a string.`);
  return value;
}

export function optionalString(object: JsonObject, key: string): string | undefined {
  return isNil(object[key]) ? undefined : requiredString(object, key);
}

export function recordedId(value: unknown): string {
  if (isNil(value)) return '';
  if (typeof value === 'string' || typeof value === 'number') return String(value);
  if (value instanceof ExactNumber) return value.written;
  throw new BadRecord('A call id must be a string or a number.');
}

/** Whether it is a string, list or object with something in it. */
export function isFilled(value: unknown): boolean {
  if (typeof value === 'string' || isList(value)) return value.length > 0;
  return isObject(value) && Object.keys(value).length > 0;
}

export function objectsIn(object: JsonObject, key: string): JsonObject[] {
  const list = object[key] ?? [];
  if (isList(list) && list.every(isObject)) return list;
  throw new BadRecord(`"${key}" must be a list of objects.`);
}
