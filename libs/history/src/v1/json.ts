import { LosslessNumber, parse } from 'lossless-json';

export type JsonObject = Record<string, unknown>;

/** v1's parser gives up at this depth. Doing the same also bounds the recursion of `sortedJson`. */
const REFUSED_DEPTH = 128;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !isExact(value);
}

const isExact = (value: unknown) => value instanceof LosslessNumber;

/** Undefined for bad JSON, which v1 reads as nothing rather than as an error. */
export function parseJson(text: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    return undefined;
  }
  return reachesDepth(value, REFUSED_DEPTH) ? undefined : value;
}

/** For text that `parseJson` accepts. It is slower, but keeps 1.0 and integers beyond 2^53 as v1 wrote them. */
export function parseExactJson(text: string): unknown {
  return parse(text, undefined, { onDuplicateKey: ({ newValue }) => newValue });
}

function reachesDepth(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth === 1 || Object.values(value).some((child) => reachesDepth(child, depth - 1));
}

/** Keys sort by their UTF-8 bytes. JSON.stringify cannot do that: it puts integer keys first. */
export function sortedJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(sortedJson).join(',')}]`;
  if (isExact(value)) return value.value;
  if (!isObject(value)) return JSON.stringify(value);
  const members = Object.keys(value)
    .filter((key) => value[key] !== undefined)
    .sort((left, right) => Buffer.compare(Buffer.from(left), Buffer.from(right)))
    .map((key) => `${JSON.stringify(key)}:${sortedJson(value[key])}`);
  return `{${members.join(',')}}`;
}
