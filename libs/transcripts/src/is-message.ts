import { isList, isObject, type JsonObject } from './fields';
import { gemini } from './formats/gemini';
import { langChain } from './formats/langchain';
import { isKnownItem } from './formats/responses-item';

export function isMessage(value: unknown): boolean {
  if (!isObject(value)) return false;
  return 'role' in value || langChain.recognises(value) || isKnownItem(value) || gemini.recognises(value);
}

export function isMessageList(value: unknown): value is unknown[] {
  return isList(value) && value.some(isMessage);
}

export function speakerOf({ role, type, parts }: JsonObject): unknown {
  const speaker = role ?? type ?? (parts === undefined ? undefined : 'user');
  if (type === 'human' || speaker === 'human') return 'user';
  return type === 'ai' || speaker === 'model' ? 'assistant' : speaker;
}
