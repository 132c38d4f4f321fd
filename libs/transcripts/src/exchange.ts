// A record of one call to a model: its request, its response, or both.
import { isDeepStrictEqual } from 'node:util';
import { isNil, isFilled, isList, isObject, type JsonObject } from './fields';
import { geminiRequestAt, listIn, requestAt, responseAt, responsesBodyAt, type Half } from './halves';
import { speakerOf } from './is-message';
import type { Path } from './paths';
import { replyIn } from './replies';

export const REQUEST_NAMES = [
  'request',
  'request_body',
  'requestBody',
  'body',
  'params',
  'input',
  'inputs',
  'prompt',
  'modelInput',
];
export const RESPONSE_NAMES = [
  'response',
  'response_body',
  'responseBody',
  'result',
  'output',
  'outputs',
  'completion',
  'modelOutput',
];

export interface Exchange extends Half {
  /** The messages of the request, if those of a response follow them. */
  requestMessages?: unknown[];
}

/** Undefined if the object has neither half, or has one in a form that is not known: that would be lost. */
export function exchangeIn(record: JsonObject, path: Path): Exchange | undefined {
  const own = ownConversation(record, path);
  const responseNames = RESPONSE_NAMES.filter((name) => !own?.read.some((read) => read.at(-1) === name));
  const response = replyIn(record, path) ?? firstHalf(record, path, responseNames, responseAt);
  if (own) return (response && joined(own, response)) ?? own;

  const request = firstHalf(record, path, REQUEST_NAMES, requestAt);
  const hasAny = (names: string[]) => names.some((name) => isFilled(record[name]));
  if (request && response) return joined(request, response);
  if (request) return hasAny(RESPONSE_NAMES) ? undefined : request;
  if (!response || response.messages.some(isFromUser)) return response;
  if (hasAny([...REQUEST_NAMES, 'contents']) || response.messages.length === 0) return undefined;
  return {
    ...response,
    warnings: [...(response.warnings ?? []), 'The record has a response and no request.'],
  };
}

/** The messages of an object that is itself a body, whatever else it has. */
function ownConversation(record: JsonObject, path: Path): Half | undefined {
  if (isList(record.messages)) return listIn(record, record.messages, path, 'messages');
  const geminiRequest = geminiRequestAt(record, path);
  if (geminiRequest) return geminiRequest;
  const hasRequestElsewhere = isNil(record.input) && firstHalf(record, path, REQUEST_NAMES, requestAt);
  return hasRequestElsewhere ? undefined : responsesBodyAt(record, path);
}

function firstHalf(
  record: JsonObject,
  path: Path,
  names: string[],
  read: typeof requestAt,
): Half | undefined {
  for (const name of names) {
    const half = read(record[name], [...path, name]);
    if (half) return half;
  }
  return undefined;
}

function joined(request: Half, response: Half): Exchange | undefined {
  const read = [...request.read, ...response.read];
  if (response.repeatsRequest) return { ...response, system: request.system, read };
  const added = addedBy(response.messages, request.messages);
  if (!added) return undefined;
  return {
    messages: [...request.messages, ...added],
    system: isNil(request.system) && added.length > 0 ? response.system : request.system,
    warnings: [...(request.warnings ?? []), ...(response.warnings ?? [])],
    read,
    requestMessages: added.length > 0 ? request.messages : undefined,
  };
}

/**
 * The messages that a response adds. Recorders may repeat the request in the response, or the reply in the request.
 * Undefined if it is a conversation of its own, which is no continuation of the request.
 */
function addedBy(response: unknown[], request: unknown[]): unknown[] | undefined {
  if (saySame(response.slice(0, request.length), request)) return response.slice(request.length);
  if (saySame(request.slice(-response.length), response)) return [];
  return response.some(isFromUser) ? undefined : response;
}

const isFromUser = (message: unknown) => isObject(message) && speakerOf(message) === 'user';

/** Copies of a message differ in their bookkeeping, such as an id or a finish reason. */
function saySame(some: unknown[], others: unknown[]): boolean {
  const gist = (message: unknown) => {
    if (!isObject(message)) return message;
    if (!('content' in message)) return 'parts' in message ? [speakerOf(message), message.parts] : message;
    return [speakerOf(message), message.content, isFilled(message.tool_calls) && message.tool_calls];
  };
  return isDeepStrictEqual(some.map(gist), others.map(gist));
}
