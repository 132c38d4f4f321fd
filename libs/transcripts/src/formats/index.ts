import { isObject, type JsonObject } from '../fields';
import type { Format } from './format';
import { langChain } from './langchain';
import { modelMessage } from './model-message';
import { responsesItem } from './responses-item';
import { uiMessage } from './ui-message';

export type { Format } from './format';

/** Undefined for a message in OpenAI chat or Anthropic form, which needs no rewriting. */
export type FormatOf = (message: JsonObject) => Format | undefined;

/** Responses comes last, since it takes any object that has a type and no role. */
const FORMATS = [uiMessage, modelMessage, langChain, responsesItem];

export function formatsAmong(messages: unknown[]): FormatOf {
  // A tool message with a role looks the same in OpenAI chat, so only its neighbours show it to be LangChain's.
  const hasLangChain = messages.some((message) => isObject(message) && langChain.recognises(message));
  return (message) =>
    FORMATS.find((format) => format.recognises(message)) ??
    (hasLangChain && message.role === 'tool' ? langChain : undefined);
}
