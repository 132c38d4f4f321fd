import { attempt } from 'es-toolkit/util';
import { parse } from 'lossless-json';
import { firstInexactNumber, parseArguments } from '@threadlog/turn';

const MOST_LAYERS = 4;

export const looksLikeJson = (text: string) => /^(\s*[[{"]|(-?\d[\d.e+-]*|true|false|null)$)/.test(text);

/** The array, object, number, boolean or null that a string holds as JSON. Undefined if reading it would lose anything. */
export function decoded(text: string, layersLeft = MOST_LAYERS): unknown {
  if (layersLeft === 0 || !looksLikeJson(text)) return undefined;
  const parsed = parseArguments(text);
  if ('problem' in parsed) return undefined;
  const { value } = parsed;
  if (typeof value === 'string') return decoded(value, layersLeft - 1);
  if (typeof value === 'object') return isReadWhole(text) ? value : undefined;
  // "1.10" may be a version, and "1e3" a code. Long digits in quotes are an id, whatever a number could hold of them.
  return JSON.stringify(value) === text && firstInexactNumber(text, true) === undefined ? value : undefined;
}

/** Whether parsing a valid JSON text keeps every number, and every value: of a repeated key, only the last stays. */
export function isReadWhole(json: string): boolean {
  const [repeatedKey] = attempt(() => parse(json));
  return !repeatedKey && firstInexactNumber(json) === undefined;
}
