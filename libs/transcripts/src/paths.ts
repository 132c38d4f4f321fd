import { isList, isObject } from './fields';

/** The keys that lead from a record to a value in it. */
export type Path = string[];

export function valueAt(record: unknown, path: Path): unknown {
  let value = record;
  for (const key of path)
    value = isList(value) ? value[Number(key)] : isObject(value) ? value[key] : undefined;
  return value;
}

export const startsWith = (path: Path, start: Path) => start.every((key, index) => path[index] === key);

export const fieldsAt = (path: Path, keys: string[]) => keys.map((key) => [...path, key]);
