import { attempt } from 'es-toolkit/util';
import { parseExactly } from './exact-json';
import { outlineJson } from './json-outline';

/** Logs and tables often keep a body as the text that was sent. */
export function parsedBody(text: string): unknown {
  if (!/^\s*[[{]/.test(text) || outlineJson(text).tooDeep) return undefined;
  return attempt(() => parseExactly(text))[1] ?? undefined;
}
