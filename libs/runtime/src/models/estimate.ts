// What a model call uses, where its provider has not said.
import { NO_USAGE } from '@threadlog/events';
import type { Usage } from '@threadlog/events';
import { bytesOfMessages } from '../core/context/size';
import type { Model, ModelRequest } from './model';
import { needsCacheMarks } from './request/prompt-cache';

/** Prose takes about four bytes for a token, and ids, numbers and code as few as two. */
const BYTES_PER_TOKEN = { usual: 4, least: 2 };
const FRAMING_BYTES_PER_MESSAGE = 16;
/** For a model without `maxOutputTokens`. Few write more than this in one answer. */
const LONGEST_ANSWER_TOKENS = 64_000;

type Sent = Pick<ModelRequest, 'instructions' | 'messages' | 'tools' | 'outputSchema'>;

export function bytesOfRequest({ instructions, messages, tools, outputSchema }: Sent): number {
  const offered = tools.map(({ name, description, inputSchema }) => [name, description, inputSchema]);
  const beside = Buffer.byteLength(JSON.stringify([instructions, offered, outputSchema]));
  return beside + bytesOfMessages(messages) + messages.length * FRAMING_BYTES_PER_MESSAGE;
}

/** Nothing counts as cached, since only the provider knows what was. */
export const likelyUsage = (requestBytes: number, answerBytes: number): Usage => ({
  ...NO_USAGE,
  input_tokens: Math.ceil(requestBytes / BYTES_PER_TOKEN.usual),
  output_tokens: Math.ceil(answerBytes / BYTES_PER_TOKEN.usual),
});

export const greatestUsage = (requestBytes: number, { provider, name, maxOutputTokens }: Model): Usage => {
  const input_tokens = Math.ceil(requestBytes / BYTES_PER_TOKEN.least);
  return {
    ...NO_USAGE,
    input_tokens,
    // Writing to the cache costs more than plain input.
    cache_write_tokens: needsCacheMarks(provider, name) ? input_tokens : 0,
    output_tokens: maxOutputTokens ?? LONGEST_ANSWER_TOKENS,
  };
};
