/** For a call's arguments. A larger output is kept, but not parsed. */
export const JSON_LIMITS = { bytes: 1024 * 1024, depth: 128 };

export type ParsedArguments = { value: unknown } | { problem: string };

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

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
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    return { problem: 'The arguments are not valid JSON; they may have been cut off.' };
  }
  return isTooDeep(value)
    ? { problem: `The arguments nest deeper than ${JSON_LIMITS.depth} levels.` }
    : { value };
}

/** The value that a tool returned, which the log holds as text. Undefined if that is not JSON. */
export function parseOutput(output: string): unknown {
  const parsed = output.trim() === '' ? undefined : parseArguments(output);
  return parsed && 'value' in parsed ? parsed.value : undefined;
}
