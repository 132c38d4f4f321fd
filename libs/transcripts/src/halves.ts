// The bodies of a request to a model and of its response, in the forms of OpenAI, Anthropic, Gemini and Bedrock.
import { attempt } from 'es-toolkit/util';
import { parseExactly } from './exact-json';
import { isFilled, isList, isNil, isObject, objectsIn, type JsonObject } from './fields';
import { converse } from './formats/converse';
import { gemini, inCamelCase } from './formats/gemini';
import { isMessage, isMessageList } from './is-message';
import { outlineJson } from './json-outline';
import { valueAt, type Path } from './paths';
import { conversationInResponsesBody } from './responses-body';

export interface Half {
  messages: unknown[];
  system?: unknown;
  warnings?: string[];
  /** The places that it was read from. */
  read: Path[];
}

type Reader = (body: unknown, path: Path) => Half | undefined;

/** Where a body is in HTTP logs and OpenAI's batches, in Anthropic's batches, and in Bedrock's logs. */
const WRAPPERS = ['body', 'message', 'inputBodyJson', 'outputBodyJson'];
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

/** Logs and tables often keep a body as the text that was sent. */
export function parsedBody(text: string): unknown {
  if (!/^\s*[[{]/.test(text) || outlineJson(text).tooDeep) return undefined;
  return attempt(() => parseExactly(text))[1] ?? undefined;
}

function requestBody(body: unknown, path: Path): Half | undefined {
  if (isMessageList(body)) return { messages: body, read: [path] };
  if (!isObject(body)) return undefined;
  if (isMessageList(body.messages)) return listIn(body, body.messages, path, 'messages');
  const contents = typeof body.contents === 'string' ? { parts: [{ text: body.contents }] } : body.contents;
  const geminiRequest = geminiRequestAt({ ...body, contents }, path);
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
  const hasReply = isList(body.candidates);
  if (!hasReply && !contents.some((content) => isObject(content) && gemini.recognises(content)))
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

/** The reply in a response of Chat Completions, Gemini or Converse. */
export function replyIn(body: JsonObject, path: Path): Half | undefined {
  return firstChoiceIn(body, path) ?? firstCandidateIn(body, path) ?? converseReplyIn(body, path);
}

function firstCandidateIn({ candidates }: JsonObject, path: Path): Half | undefined {
  if (!isList(candidates)) return undefined;
  const { content = {}, finishReason, groundingMetadata } = inCamelCase(candidates[0]);
  if (!isObject(content) || !('parts' in content || isFilled(finishReason))) return undefined;
  const warnings =
    candidates.length > 1 ? [`Only the first of ${candidates.length} candidates is read.`] : [];
  if (isFilled(groundingMetadata)) warnings.push('The field "groundingMetadata" is not read.');
  return {
    messages: [{ ...content, role: 'model', finish_reason: finishReason }],
    warnings,
    read: fieldsAt(path, ['candidates']),
  };
}

/** `streamGenerateContent` answers with a list of responses, which may cut a text anywhere. */
function geminiStreamIn(chunks: unknown[], path: Path): Half | undefined {
  const halves = chunks.filter(isObject).flatMap((chunk) => firstCandidateIn(chunk, path) ?? []);
  const messages = halves.flatMap((half) => half.messages).filter(isObject);
  if (messages.length === 0) return undefined;
  const parts: JsonObject[] = [];
  for (const part of messages.flatMap((message) => objectsIn(message, 'parts'))) {
    const last = parts.at(-1);
    if (typeof last?.text === 'string' && typeof part.text === 'string' && last.thought === part.thought) {
      last.text += part.text;
    } else {
      parts.push({ ...part });
    }
  }
  const warnings = halves.flatMap((half) => half.warnings ?? []);
  return { messages: [{ ...messages.at(-1), parts }], warnings, read: [path] };
}

function converseReplyIn({ output, stopReason }: JsonObject, path: Path): Half | undefined {
  if (!isObject(output) || !isObject(output.message)) return undefined;
  if (isNil(stopReason) && !converse.recognises(output.message)) return undefined;
  const isFiltered = stopReason === 'content_filtered' || stopReason === 'guardrail_intervened';
  return {
    messages: [{ ...output.message, stop_reason: isFiltered ? 'content_filter' : stopReason }],
    read: [[...path, 'output', 'message']],
  };
}

function firstChoiceIn({ choices }: JsonObject, path: Path): Half | undefined {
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
