// Whatever path is used, the messages that it passes over are named.
import { once } from 'es-toolkit/function';
import { REQUEST_NAMES, RESPONSE_NAMES } from './exchange';
import { isFilled, isList, isObject } from './fields';
import type { Half } from './halves';
import { isMessage } from './is-message';
import { startsWith, type Path } from './paths';

/** These often hold something else, such as a score, so they count only if messages are found in them. */
const VAGUE_NAMES = ['result', 'params', 'body'];
const SYSTEM_NAMES = ['instructions', 'system', 'system_prompt', 'systemInstruction', 'system_instruction'];
const REPLY_NAMES = [...RESPONSE_NAMES, 'choices', 'candidates', 'answer', 'reply'];
const CONVERSATION_NAMES = [...REQUEST_NAMES, ...REPLY_NAMES, ...SYSTEM_NAMES].filter(
  (name) => !VAGUE_NAMES.includes(name),
);
const CONTENT_FIELDS = ['content', 'parts', 'tool_calls'];

/** The places in a record that hold a part of a conversation, and are neither read nor a copy of what is. */
export function leftOut(record: unknown, { messages, system, read }: Half): Path[] {
  const readText = once(() => JSON.stringify([system, messages]));
  const isCopy = (value: unknown): boolean =>
    isList(value) ? value.every(isCopy) : readText().includes(JSON.stringify(value));

  function onTheWay(value: unknown, path: Path): Path[] {
    if (read.some((place) => startsWith(path, place))) return [];
    if (read.some((place) => startsWith(place, path))) return amongChildren(value, path, onTheWay);
    const isNamedAsPart = CONVERSATION_NAMES.includes(path.at(-1) ?? '') && isFilled(value);
    if (isNamedAsPart && !isCopy(value)) return [path];
    return offTheWay(value, path);
  }

  function offTheWay(value: unknown, path: Path): Path[] {
    const holdsMessages = isList(value) ? value.some(saysSomething) : saysSomething(value);
    if (holdsMessages) return isCopy(value) ? [] : [path];
    return amongChildren(value, path, offTheWay);
  }

  return onTheWay(record, []);
}

export function mayHoldReply(place: Path): boolean {
  return ![...REQUEST_NAMES, ...SYSTEM_NAMES].includes(place.at(-1) ?? '');
}

function amongChildren(value: unknown, path: Path, search: (child: unknown, path: Path) => Path[]): Path[] {
  if (!isList(value) && !isObject(value)) return [];
  return Object.entries(value).flatMap(([key, child]) => search(child, [...path, key]));
}

/** A `role` alone may be a person's, as in `{"author": {"role": "admin"}}`. */
function saysSomething(value: unknown): boolean {
  if (!isObject(value) || !isMessage(value)) return false;
  return !('role' in value) || CONTENT_FIELDS.some((field) => isFilled(value[field]));
}
