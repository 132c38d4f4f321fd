import { isFilled, isList, isNil, isObject, objectsIn, type JsonObject } from './fields';
import { converse } from './formats/converse';
import { inCamelCase } from './formats/gemini';
import type { Half } from './halves';
import { fieldsAt, type Path } from './paths';

const HISTORY_FIELDS = ['automatic_function_calling_history', 'automaticFunctionCallingHistory'];

/** The reply in a response of Chat Completions, Gemini or Converse. */
export function replyIn(body: JsonObject, path: Path): Half | undefined {
  return firstChoiceIn(body, path) ?? geminiReplyIn(body, path) ?? converseReplyIn(body, path);
}

/** When Gemini's SDK runs the tools itself, its response has the request and every step before the last. */
function geminiReplyIn(body: JsonObject, path: Path): Half | undefined {
  const reply = firstCandidateIn(body, path);
  const history = reply && HISTORY_FIELDS.map((key) => body[key]).find(isFilled);
  if (!reply || !isList(history)) return reply;
  const read = [...reply.read, ...fieldsAt(path, HISTORY_FIELDS)];
  return { ...reply, messages: [...history, ...reply.messages], read, repeatsRequest: true };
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
export function geminiStreamIn(chunks: unknown[], path: Path): Half | undefined {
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
