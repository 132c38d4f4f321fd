import { BadRecord } from './bad-record';
import { isList, isObject, isPlainName } from './fields';

const SEARCH_DEPTH = 5;

export interface Conversation {
  messages: unknown[];
  /** Anthropic's form has the system prompt beside the list. */
  system?: unknown;
}

const isMessage = (value: unknown) => isObject(value) && 'role' in value;
const isMessageList = (value: unknown) => isList(value) && value.some(isMessage);

export function isListOfConversations(value: unknown, messagesPath = 'messages'): value is unknown[] {
  if (!isList(value)) return false;
  if (value.some((item) => isList(follow(item, messagesPath).found))) return true;
  return !isMessageList(value) && value.some((item) => isList(item) || isObject(item));
}

export function findMessages(record: unknown, messagesPath = 'messages'): Conversation {
  const { found, parent } = isList(record)
    ? { found: record, parent: undefined }
    : follow(record, messagesPath);
  if (!isList(found))
    throw new BadRecord(`There is no list of messages at "${messagesPath}". ${remedy(record)}`);
  if (found.length === 0) throw new BadRecord('The list of messages is empty. Remove the record.');
  return { messages: found, system: isObject(parent) ? parent.system : undefined };
}

function follow(record: unknown, path: string): { found: unknown; parent: unknown } {
  let parent: unknown;
  let found = record;
  for (const key of path.split('.')) {
    parent = found;
    found = isList(parent) ? parent[Number(key)] : isObject(parent) ? parent[key] : undefined;
  }
  return { found, parent };
}

function remedy(record: unknown): string {
  const likely = likelyPath(record, SEARCH_DEPTH);
  if (likely?.length) return `Try --messages-path ${likely.join('.')}`;
  if (isMessage(record)) return 'This is a single message: put the messages of a conversation in one list.';
  return 'Give a list of {"role", "content"} objects, and name its key with --messages-path.';
}

function likelyPath(value: unknown, depth: number): string[] | undefined {
  if (isMessageList(value)) return [];
  if (depth === 0 || !isObject(value)) return undefined;
  let shortest: string[] | undefined;
  for (const [key, child] of Object.entries(value)) {
    const rest = isPlainName(key) ? likelyPath(child, depth - 1) : undefined;
    if (rest && (!shortest || rest.length + 1 < shortest.length)) shortest = [key, ...rest];
  }
  return shortest;
}
