import { once } from 'es-toolkit/function';
import { isObject, type JsonObject } from '../fields';
import { converse } from './converse';
import { hasChatFields, type Format } from './format';
import { gemini } from './gemini';
import { langChain } from './langchain';
import { modelMessage } from './model-message';
import { otelMessage } from './otel-message';
import { responsesItem } from './responses-item';
import { uiMessage } from './ui-message';

export type { Format } from './format';

/** Undefined for a message in OpenAI chat or Anthropic form, which needs no rewriting. */
export type FormatOf = (message: JsonObject) => Format | undefined;

/** UI messages take parts of any type, and Responses any object that has a type and no role, so order matters. */
const FORMATS = [otelMessage, uiMessage, gemini, modelMessage, langChain, converse, responsesItem];

export function formatsAmong(messages: unknown[]): FormatOf {
  // A tool message with a role looks the same in OpenAI chat, so only its neighbours show it to be LangChain's.
  const isUsed = (format: Format) =>
    messages.some((message) => isObject(message) && format.recognises(message));
  const hasLangChain = isUsed(langChain);
  // The same goes for a message whose `parts` are empty, or all of unknown kinds.
  const formatOfParts = once(() => [otelMessage, gemini].find(isUsed));
  return (message) => {
    const format = FORMATS.find((candidate) => candidate.recognises(message));
    if (format) return format;
    if ('parts' in message && !('content' in message) && !hasChatFields(message)) return formatOfParts();
    return hasLangChain && message.role === 'tool' ? langChain : undefined;
  };
}
