/** For a call's arguments. A larger output is kept, but not parsed. */
export const JSON_LIMITS = { bytes: 1024 * 1024, depth: 128 };

export type ParsedArguments = { value: unknown } | { problem: string };

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Undefined for a text that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A replacer for `JSON.stringify`, with which equal values give equal text. */
function withSortedKeys(_key: string, value: unknown): unknown {
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** One text for all values that are equal as JSON. */
export const sortedJson = (value: unknown) => JSON.stringify(value, withSortedKeys);

export const isSameJson = (a: unknown, b: unknown) =>
  JSON.stringify(a) === JSON.stringify(b) || sortedJson(a) === sortedJson(b);

export function isTooDeep(value: unknown, levelsLeft = JSON_LIMITS.depth): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levelsLeft === 0 || Object.values(value).some((inner) => isTooDeep(inner, levelsLeft - 1));
}

/** A code unit takes at most three bytes, so a short text need not be encoded. */
const isTooLong = (text: string) =>
  text.length * 3 > JSON_LIMITS.bytes && new TextEncoder().encode(text).length > JSON_LIMITS.bytes;

/** Reads a call's argument text. Providers send an empty text for a call without arguments. */
export function parseArguments(text: string): ParsedArguments {
  if (isTooLong(text)) return { problem: `The arguments are over the limit of ${JSON_LIMITS.bytes} bytes.` };
  if (text.trim() === '') return { value: {} };
  const value = parseJson(text);
  if (value === undefined)
    return { problem: 'The arguments are not valid JSON; they may have been cut off.' };
  return isTooDeep(value)
    ? { problem: `The arguments nest deeper than ${JSON_LIMITS.depth} levels.` }
    : { value };
}

/** A string is a call's output as it is, and anything else is JSON. */
export const outputText = (value: unknown): string =>
  typeof value === 'string' ? value : (JSON.stringify(value) ?? 'null');

/** The value that a tool returned, which the log holds as text. Undefined if that is not JSON. */
export function parseOutput(output: string): unknown {
  const parsed = output.trim() === '' ? undefined : parseArguments(output);
  return parsed && 'value' in parsed ? parsed.value : undefined;
}
