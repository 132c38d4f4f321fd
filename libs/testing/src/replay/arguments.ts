import Big from 'big.js';
import { parse } from 'lossless-json';
import { firstInexactNumber, parseArguments, sortedJson } from '@threadlog/turn';

/** The same text for JSON that has the same value. A number keeps every digit, which `JSON.parse` would not. */
export function canonicalJson(text: string): string {
  if ('problem' in parseArguments(text)) return text;
  const value = parse(text.trim() || '{}', null, {
    parseNumber: (digits) => `\0${Big(digits).toString()}`,
    onDuplicateKey: ({ newValue }) => newValue,
  });
  return sortedJson(value);
}

/** With sorted keys, so that a reader sees only real differences. What parsing would change stays text. */
export function shownArguments(text: string): unknown {
  const parsed = parseArguments(text);
  if ('problem' in parsed || firstInexactNumber(text) !== undefined) return text;
  return JSON.parse(sortedJson(parsed.value));
}
