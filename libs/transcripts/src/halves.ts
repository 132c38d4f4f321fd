// The bodies of a request to a model and of its response, in the forms of Responses, Chat Completions and Anthropic.
import { attempt } from 'es-toolkit/util';
import { parseExactly } from './exact-json';
import { isFilled, isList, isObject, type JsonObject } from './fields';
import { isMessage, isMessageList } from './is-message';
import { outlineJson } from './json-outline';
import type { Path } from './paths';
import { conversationInResponsesBody } from './responses-body';

export interface Half {
  messages: unknown[];
  system?: unknown;
  warnings?: string[];
  /** The places that it was read from. */
  read: Path[];
}

type Reader = (body: unknown, path: Path) => Half | undefined;

/** HTTP logs and OpenAI's batches wrap a body in `body`, and Anthropic's batches a response in `message`. */
const WRAPPERS = ['body', 'message'];
const RESPONSES_FIELDS = ['instructions', 'system', 'input', 'output'];

export const requestAt: Reader = (value, path) => unwrapping(requestBody, value, path);
export const responseAt: Reader = (value, path) => unwrapping(responseBody, value, path);

function unwrapping(read: Reader, value: unknown, path: Path): Half | undefined {
  if (typeof value === 'string') {
    const half = unwrapping(read, parsedBody(value), path);
    return half && { ...half, read: [path] };
  }
  const half = read(value, path);
  if (half || !isObject(value)) return half;
  const wrapper = WRAPPERS.find((key) => isFilled(value[key]));
  return wrapper === undefined ? undefined : unwrapping(read, value[wrapper], [...path, wrapper]);
}

/** Logs and tables often keep a body as the text that was sent. */
function parsedBody(text: string): unknown {
  if (!/^\s*[[{]/.test(text) || outlineJson(text).tooDeep) return undefined;
  return attempt(() => parseExactly(text))[1] ?? undefined;
}

function requestBody(body: unknown, path: Path): Half | undefined {
  if (isMessageList(body)) return { messages: body, read: [path] };
  if (!isObject(body)) return undefined;
  if (isMessageList(body.messages)) return listIn(body, body.messages, path, 'messages');
  // The name of the half already says that this is a request, which a string in `input` alone would not.
  const input = typeof body.input === 'string' ? [{ role: 'user', content: body.input }] : body.input;
  return responsesBodyAt({ ...body, input }, path);
}

function responseBody(body: unknown, path: Path): Half | undefined {
  if (isMessageList(body)) return { messages: body, read: [path] };
  if (isMessage(body)) return { messages: [body], read: [path] };
  if (!isObject(body)) return undefined;
  if (isMessageList(body.messages)) return listIn(body, body.messages, path, 'messages');
  if (isMessageList(body.output)) return responsesBodyAt(body, path);
  const gaveNothing = isFilled(body.error) || (isList(body.output) && !isFilled(body.output));
  return firstChoiceIn(body, path) ?? (gaveNothing ? { messages: [], read: [path] } : undefined);
}

/** Anthropic's form has the system prompt beside the list. */
export function listIn(parent: JsonObject, messages: unknown[], path: Path, key: string): Half {
  return { messages, system: parent.system, read: fieldsAt(path, [key, 'system']) };
}

export function responsesBodyAt(body: unknown, path: Path): Half | undefined {
  const conversation = conversationInResponsesBody(body);
  return conversation && { ...conversation, read: fieldsAt(path, RESPONSES_FIELDS) };
}

export function firstChoiceIn({ choices }: JsonObject, path: Path): Half | undefined {
  if (!isList(choices)) return undefined;
  const [first] = choices;
  if (!isObject(first) || !isObject(first.message)) return undefined;
  return {
    messages: [{ finish_reason: first.finish_reason, ...first.message }],
    warnings: choices.length > 1 ? [`Only the first of ${choices.length} choices is read.`] : [],
    read: fieldsAt(path, ['choices']),
  };
}

const fieldsAt = (path: Path, keys: string[]) => keys.map((key) => [...path, key]);
