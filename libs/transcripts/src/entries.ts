// What each record of a file holds, before the file as a whole is judged.
import { BadRecord, ForeignRecord } from './bad-record';
import { isList, isObject, isPlainName, type JsonObject } from './fields';
import { findMessages, hasMessages, isListOfConversations, pathIn } from './find-messages';
import type { Frame } from './framing';
import { parseFrame, type ParsedFrame } from './parse-frame';
import { valueAt } from './paths';
import { spansIn } from './spans/find-spans';
import { readSpan, type SpanContent } from './spans/read-span';
import { sessionMessageIn, type SessionMessage } from './strands-sessions';
import { toRecorded } from './to-recorded';
import type { Place, Recorded } from './types';

const MOST_FIELDS_NAMED = 6;

export interface Problem {
  problem: string;
  /** What the record is, if it is of another kind than those that are read. */
  foreign?: string;
}

export type Entry = Place & (Recorded | Problem | { span: SpanContent } | { sessionMessage: SessionMessage });

export function* entriesIn(frame: Frame, file: string, messagesPath?: string): Generator<Entry> {
  let parsed: ParsedFrame | undefined;
  try {
    parsed = parseFrame(frame);
  } catch (error) {
    const line = frame.line + (error instanceof BadRecord ? error.linesIntoRecord : 0);
    yield { file, line, ...problemOf(error, () => 'text that is not JSON') };
  }
  if (!parsed) return;

  const { value, valueLine, itemLines } = parsed;
  const isMany = isListOfConversations(value, messagesPath);
  for (const [index, item] of (isMany ? value : [value]).entries()) {
    const line = frame.line + (isMany ? (itemLines[index] ?? valueLine) : valueLine);
    const spans = spansOf(item, messagesPath);
    // In a list saved on one line, the line alone would not say which conversation is bad.
    const label = isMany ? `${spans.length > 0 ? 'Item' : 'Conversation'} ${index + 1}: ` : '';
    const entryOf = (read: () => Recorded | { span: SpanContent }): Entry => {
      try {
        return { file, line, ...read() };
      } catch (error) {
        return { file, line, ...problemOf(error, () => described(item), label) };
      }
    };
    const sessionMessage = sessionMessageIn(item);
    if (sessionMessage && !hasMessages(item, messagesPath)) yield { file, line, sessionMessage };
    else if (spans.length === 0) yield entryOf(() => toRecorded(findMessages(item, messagesPath)));
    else for (const span of spans) yield entryOf(() => ({ span: readSpan(span) }));
  }
}

/** None if the record has messages of its own, beside which its spans are bookkeeping. */
function spansOf(record: unknown, messagesPath?: string): JsonObject[] {
  const holder = valueAt(record, pathIn(record, messagesPath));
  if (isObject(holder) && isList(holder.messages)) return [];
  const spans = spansIn(holder);
  return spans.length === 0 || isList(holder) || !hasMessages(record, messagesPath) ? spans : [];
}

export function problemOf(error: unknown, describe?: () => string, label = ''): Problem {
  if (!(error instanceof BadRecord)) throw error;
  const problem = label + error.message;
  return describe && error instanceof ForeignRecord ? { problem, foreign: describe() } : { problem };
}

/** By the names of its fields, and never by their values. */
function described(record: unknown): string {
  if (isList(record))
    return record.length > 0 && !isList(record[0]) ? `a list with ${described(record[0])}` : 'a list';
  if (!isObject(record)) return record === null ? 'null' : `a ${typeof record}`;
  const names = Object.keys(record).filter(isPlainName).slice(0, MOST_FIELDS_NAMED);
  return names.length > 0 ? `an object that has ${names.map((name) => `"${name}"`).join(', ')}` : 'an object';
}
