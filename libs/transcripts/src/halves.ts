// The bodies of a request to a model and of its response, in the forms of OpenAI, Anthropic, Gemini and Bedrock.
import { isFilled, isList, isNil, isObject, type JsonObject } from './fields';
import { converse } from './formats/converse';
import { gemini, inCamelCase } from './formats/gemini';
import { isMessage, isMessageList } from './is-message';
import { parsedBody } from './parsed-body';
import { fieldsAt, valueAt, type Path } from './paths';
import { geminiStreamIn, replyIn } from './replies';
import { conversationInResponsesBody } from './responses-body';

export interface Half {
  messages: unknown[];
  system?: unknown;
  warnings?: string[];
  /** The places that it was read from. */
  read: Path[];
  /** A response that begins with all of its request, though not word for word. */
  repeatsRequest?: boolean;
}

type Reader = (body: unknown, path: Path) => Half | undefined;

/** Where a body is in HTTP logs and OpenAI's batches, in Anthropic's batches, in Bedrock's logs and in ADK's. */
const WRAPPERS = ['body', 'message', 'inputBodyJson', 'outputBodyJson', 'content'];
/** Where Gemini's API, its SDKs and Strands have the system prompt. */
const SYSTEM_PLACES = [
  ['systemInstruction'],
  ['system_instruction'],
  ['config', 'systemInstruction'],
  ['config', 'system_instruction'],
  ['system_prompt'],
];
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

function requestBody(body: unknown, path: Path): Half | undefined {
  if (isMessageList(body)) return { messages: body, read: [path] };
  if (!isObject(body)) return undefined;
  if (isMessageList(body.messages)) return listIn(body, body.messages, path, 'messages');
  const geminiRequest = geminiRequestAt(body, path);
  if (geminiRequest) return geminiRequest;
  // The name of the half already says that this is a request, which a string in `input` alone would not.
  const input = typeof body.input === 'string' ? [{ role: 'user', content: body.input }] : body.input;
  return responsesBodyAt({ ...body, input }, path);
}

function responseBody(body: unknown, path: Path): Half | undefined {
  if (isMessageList(body)) return { messages: body, read: [path] };
  if (isList(body)) return geminiStreamIn(body, path);
  if (isMessage(body)) return { messages: [body], read: [path] };
  if (!isObject(body)) return undefined;
  if (isMessageList(body.messages)) return listIn(body, body.messages, path, 'messages');
  if (isMessageList(body.output)) return responsesBodyAt(body, path);
  const isBlocked = isFilled(inCamelCase(body.promptFeedback ?? body.prompt_feedback).blockReason);
  const gaveNothing = isFilled(body.error) || isBlocked || (isList(body.output) && !isFilled(body.output));
  return replyIn(body, path) ?? (gaveNothing ? { messages: [], read: [path] } : undefined);
}

/** Anthropic's form has the system prompt beside the list. */
export function listIn(parent: JsonObject, messages: unknown[], path: Path, key: string): Half {
  const read = fieldsAt(path, [key, 'system']);
  const place = isNil(parent.system) && SYSTEM_PLACES.find((keys) => !isNil(valueAt(parent, keys)));
  // The id of a conversation in another form must not change with a field that is not part of that form.
  const isOwn = (message: unknown) =>
    isObject(message) && (gemini.recognises(message) || converse.recognises(message));
  if (!place || !messages.some(isOwn)) return { messages, system: parent.system, read };
  return { messages, system: valueAt(parent, place), read: [...read, [...path, ...place]] };
}

/** Gemini takes one content in place of a list, and its SDKs take bare text and parts as the user's. */
export function geminiRequestAt(body: JsonObject, path: Path): Half | undefined {
  if (isNil(body.contents)) return undefined;
  const contents = isList(body.contents) ? body.contents : [body.contents];
  // Many kinds of record have `contents`, so bare text needs another sign.
  const isCall =
    isList(body.candidates) || /gemini|gemma/i.test(typeof body.model === 'string' ? body.model : '');
  if (!isCall && !contents.some((content) => isObject(content) && gemini.recognises(content)))
    return undefined;
  const messages = contents.map((content) =>
    isMessage(content) ? content : { role: 'user', parts: [content] },
  );
  return listIn(body, messages, path, 'contents');
}

export function responsesBodyAt(body: unknown, path: Path): Half | undefined {
  const conversation = conversationInResponsesBody(body);
  return conversation && { ...conversation, read: fieldsAt(path, RESPONSES_FIELDS) };
}
