import Big from 'big.js';
import { parse } from 'lossless-json';
import { firstInexactNumber, isObject, parseArguments, sortedJson } from '@threadlog/turn';

/** Undefined if the text is no JSON. A number becomes a text with every digit, which `JSON.parse` would not keep. */
function exactValue(text: string, markOfNumbers: string): unknown {
  if ('problem' in parseArguments(text)) return undefined;
  return parse(text.trim() || '{}', null, {
    parseNumber: (digits) => markOfNumbers + Big(digits).toString(),
    onDuplicateKey: ({ newValue }) => newValue,
  });
}

/** The same text for JSON that has the same value. */
export function canonicalJson(text: string): string {
  const value = exactValue(text, '\0');
  return value === undefined ? text : sortedJson(value);
}

/** Whether the arguments have all that `part` has. 7 equals "7", so that a slip cannot let a forbidden call pass. */
export const includesArguments = (text: string, part: string) =>
  includes(exactValue(text, ''), exactValue(part, ''));

function includes(whole: unknown, part: unknown): boolean {
  if (Array.isArray(part)) {
    const isAsLong = Array.isArray(whole) && whole.length === part.length;
    return isAsLong && part.every((item, index) => includes(whole[index], item));
  }
  if (!isObject(part)) return whole === part;
  return isObject(whole) && Object.entries(part).every(([key, value]) => includes(whole[key], value));
}

/** With sorted keys, so that a reader sees only real differences. What parsing would change stays text. */
export function shownArguments(text: string): unknown {
  const parsed = parseArguments(text);
  if ('problem' in parsed || firstInexactNumber(text) !== undefined) return text;
  return JSON.parse(sortedJson(parsed.value));
}
