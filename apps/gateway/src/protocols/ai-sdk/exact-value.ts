import { firstInexactNumber, parseOutput } from '@threadlog/turn';

/** In valid JSON: a string, or a number. */
const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

const wouldBeRounded = (token: string) =>
  Math.abs(Number(token)) > Number.MAX_SAFE_INTEGER && firstInexactNumber(token) !== undefined;

/**
 * The object or list that a JSON text has, as a page expects it. A text such as "42" has none, and stays a text.
 * The page's own parser would round a long integer, so that is given as a string of its digits.
 */
export function exactValueOf(json: string): unknown {
  const value = /^\s*[[{]/.test(json) ? parseOutput(json) : undefined;
  if (value === undefined || !/\d{16}/.test(json)) return value;
  return JSON.parse(json.replace(TOKENS, (token) => (wouldBeRounded(token) ? `"${token}"` : token)));
}
