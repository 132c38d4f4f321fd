// What a message says, apart from how it was recorded. A reply comes back in the next request with other ids,
// without its reasoning, or cut into other messages, and is still the same reply.
import { hash } from 'node:crypto';
import { sortedJson } from '@threadlog/turn';
import { assistantStep } from '../assistant-step';
import { BadRecord } from '../bad-record';
import { textOf } from '../content';
import { exactNumbersIn } from '../exact-json';
import { isObject, type JsonObject } from '../fields';
import { valueText } from '../formats/ai-sdk-parts';
import { formatsAmong } from '../formats';
import { parsedBody } from '../parsed-body';
import type { TranscriptCall } from '../types';

export interface Said {
  message: unknown;
  /** The role of its first part in chat form, so `tool` for a user's message that holds results. */
  role: unknown;
  /** A hash for each text, call and result. */
  gists: string[];
  calls: TranscriptCall[];
  /** The hash and the length of its JSON. */
  key: string;
  bytes: number;
}

export const digest = (text: string) => hash('sha1', text, 'base64');

const ignore = () => {};

export function saidIn(message: unknown, key = '', bytes = 0): Said {
  const unread = () => ({ message, role: undefined, gists: [key], calls: [], key, bytes });
  if (!isObject(message)) return unread();
  try {
    const rewritten = formatsAmong([message])(message)?.rewrite(message, ignore) ?? [message];
    const read = rewritten.map(contentOf);
    const gists = read.flatMap(({ texts, calls }) => [...texts, ...calls.map(callGist)]).map(digest);
    return {
      message,
      role: rewritten[0]?.role,
      gists,
      calls: read.flatMap(({ calls }) => calls),
      key,
      bytes,
    };
  } catch (error) {
    // The fault is reported when the conversation is read.
    if (error instanceof BadRecord) return unread();
    throw error;
  }
}

function contentOf(message: JsonObject): { texts: string[]; calls: TranscriptCall[] } {
  if (message.role === 'tool') return { texts: [`tool ${valueText(message.content)}`], calls: [] };
  const { text, calls } =
    message.role === 'assistant'
      ? assistantStep(message, ignore)
      : { text: textOf(message.content, ignore), calls: [] };
  return { texts: text.trim() === '' ? [] : [`${String(message.role)} ${text.trim()}`], calls };
}

export function callGist({ name, argumentsText = '' }: { name: string; argumentsText?: string }): string {
  const parsed = parsedBody(argumentsText || '{}');
  return `call ${name} ${parsed ? sortedJson(parsed) + exactNumbersIn(parsed).join() : argumentsText}`;
}
