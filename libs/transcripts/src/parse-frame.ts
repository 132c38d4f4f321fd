import { BadRecord, ForeignRecord } from './bad-record';
import { parseExactly } from './exact-json';
import type { Frame } from './framing';
import { outlineJson } from './json-outline';
import { MAX_JSON_DEPTH, MAX_RECORD_MIB } from './limits';

const utf8 = new TextDecoder('utf-8', { fatal: true });
const SAVE_AS_UTF8 = 'Save the file as UTF-8.';

export interface ParsedFrame {
  value: unknown;
  /** Line breaks before the value, and before each of its items if it is a list. */
  valueLine: number;
  itemLines: number[];
}

/** Undefined for a blank frame. */
export function parseFrame({ bytes }: Frame): ParsedFrame | undefined {
  if (bytes === 'too large') {
    throw new BadRecord(
      `The record is over the limit of ${MAX_RECORD_MIB} MiB. ` +
        `Save it as JSON Lines, one conversation a line, each within the limit.`,
    );
  }
  const text = decode(bytes);
  const start = text.search(/\S/);
  if (start === -1) return undefined;
  const { tooDeep, balanced, itemLines } = outlineJson(text);
  const valueLine = lineBreaksBefore(text, start);
  if (tooDeep) {
    throw new BadRecord(
      `The JSON is nested over the limit of ${MAX_JSON_DEPTH} levels. Flatten it.`,
      valueLine,
    );
  }
  try {
    return { value: parseExactly(text), valueLine, itemLines };
  } catch (error) {
    throw invalidJson(text, String(error), balanced);
  }
}

function decode(bytes: Buffer): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new BadRecord(`The bytes are not UTF-8. ${SAVE_AS_UTF8}`);
  }
}

/** The parser's own message quotes the text, so only its position is passed on. */
function invalidJson(text: string, parserMessage: string, balanced: boolean): BadRecord {
  if (text.includes('\0'))
    return new BadRecord(`The bytes are not UTF-8 JSON: some are NUL. ${SAVE_AS_UTF8}`);
  if (!/^\s*(?:[{/`]|\[\s*(?:[[{"/]|$))/.test(text))
    return new ForeignRecord('The record is not valid JSON, but text of another kind, such as CSV or a log.');
  if (/[\]}]\r+[[{]/.test(text))
    return new BadRecord('The lines end in CR alone. Save the file with LF or CRLF line ends.');
  const cause = balanced
    ? 'Look for a comment, a code fence, NaN or Infinity, a stray or missing comma, or wrong quotes.'
    : 'A bracket or quote is unmatched; check that the record was not cut off.';
  const position = /JSON at position (\d+)/.exec(parserMessage)?.[1];
  if (position === undefined) return new BadRecord(`The record is not valid JSON. ${cause}`);
  const offset = Number(position);
  const column = offset - text.slice(0, offset).lastIndexOf('\n');
  return new BadRecord(
    `The record is not valid JSON at column ${column}. ${cause}`,
    lineBreaksBefore(text, offset),
  );
}

function lineBreaksBefore(text: string, offset: number): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at !== -1 && at < offset; at = text.indexOf('\n', at + 1)) count++;
  return count;
}
