import { finished } from 'node:stream';
import type { Readable } from 'node:stream';
import { APICallError } from '@ai-sdk/provider';
import type { LanguageModelV3CallOptions, LanguageModelV3StreamPart } from '@ai-sdk/provider';
import { mapKeys } from 'es-toolkit/object';
import { createParser } from 'eventsource-parser';
import { messageOf } from '@threadlog/service';
import { droppedStream, ModelError } from '../model-error';
import { askServer, END_OF_EVENT } from '../model-http';
import { chatBody } from './body';
import { ChatParts } from './parts';

export type StreamParts = (
  options: LanguageModelV3CallOptions,
  emit: (part: LanguageModelV3StreamPart) => void,
) => Promise<void>;

export interface ChatServer {
  model: string;
  baseURL: string;
  apiKey?: string;
  headers?: Record<string, string>;
  includeUsage: boolean;
}

const LONGEST_EVENT = 64 * 1024 * 1024;

/** Stands in for the provider package's `doStream`, whose six web streams cost more than all the rest of a step. */
export function chatStream({
  model,
  baseURL,
  apiKey,
  headers: own = {},
  includeUsage,
}: ChatServer): StreamParts {
  const url = new URL(`${baseURL.replace(/\/$/, '')}/chat/completions`);
  const headers = {
    'content-type': 'application/json',
    'user-agent': 'threadlog',
    ...(apiKey && { authorization: `Bearer ${apiKey}` }),
    ...mapKeys(own, (_value, name) => name.toLowerCase()),
  };
  return async (options, emit) => {
    const body = JSON.stringify(chatBody(model, includeUsage, options));
    const answer = await post(url, { method: 'POST', headers, body, signal: options.abortSignal });
    const parts = new ChatParts(
      emit,
      options.providerOptions?.openaiCompatible ? 'openaiCompatible' : 'openai-compatible',
    );
    const parser = createParser({
      maxBufferSize: LONGEST_EVENT,
      onEvent: ({ data }) => data === '[DONE]' || parts.read(parseEvent(data)),
      onError: ({ type }) => {
        if (type === 'max-buffer-size-exceeded')
          throw new ModelError('an event of its stream is over 64 MiB.');
      },
    });
    if (typeof answer === 'string') parser.feed(answer);
    else await readText(answer, (text) => parser.feed(text));
    parser.feed(END_OF_EVENT);
    parts.end();
  };
}

/** Gives the body of a success. */
async function post(...[url, request]: Parameters<typeof askServer>): Promise<string | Readable> {
  const { status, headers, body } = await askServer(url, request).catch((error: unknown) => {
    if (error instanceof ModelError || request.signal?.aborted) throw error;
    throw new ModelError(`Cannot connect to API: ${messageOf((error as Error).cause ?? error)}`, 'passing');
  });
  if (status < 300 || typeof body !== 'string') return body;
  const told = { statusCode: status, responseHeaders: headers, responseBody: body };
  throw new APICallError({ message: '', url: url.href, requestBodyValues: undefined, ...told });
}

function parseEvent(data: string): unknown {
  try {
    return JSON.parse(data);
  } catch {
    throw droppedStream();
  }
}

/** What `take` throws ends the reading, and is passed on. */
function readText(body: Readable, take: (text: string) => void): Promise<void> {
  const decoder = new TextDecoder();
  return new Promise((resolve, reject) => {
    body.on('data', (bytes: Buffer) => {
      try {
        take(decoder.decode(bytes, { stream: true }));
      } catch (error) {
        // eslint-disable-next-line @typescript-eslint/prefer-promise-reject-errors -- it may be a server's own report
        reject(error);
        body.destroy();
      }
    });
    finished(body, (error) => (error ? reject(droppedStream()) : resolve()));
  });
}
