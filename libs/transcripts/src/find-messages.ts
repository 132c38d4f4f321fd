import { BadRecord } from './bad-record';
import { isList, isObject, isPlainName } from './fields';
import { isMessage, isMessageList } from './is-message';
import { conversationInResponsesBody, warningsBesideList } from './responses-body';

const SEARCH_DEPTH = 5;

export interface Conversation {
  messages: unknown[];
  /** Anthropic's form has the system prompt beside the list. */
  system?: unknown;
  /** About the record as a whole. */
  warnings?: string[];
}

export function isListOfConversations(value: unknown, messagesPath = 'messages'): value is unknown[] {
  if (!isList(value)) return false;
  if (value.some((item) => isList(follow(item, messagesPath).found))) return true;
  return !isMessageList(value) && value.some((item) => isList(item) || isObject(item));
}

export function findMessages(record: unknown, givenPath?: string): Conversation {
  const messagesPath = givenPath ?? 'messages';
  const { found, parent } = isList(record)
    ? { found: record, parent: undefined }
    : follow(record, messagesPath);
  if (!isList(found)) {
    const inBody = conversationInResponsesBody(givenPath === undefined ? record : found);
    if (inBody) return inBody;
    throw new BadRecord(`There is no list of messages at "${messagesPath}". ${remedy(record)}`);
  }
  if (found.length === 0) throw new BadRecord('The list of messages is empty. Remove the record.');
  if (!isObject(parent)) return { messages: found };
  return { messages: found, system: parent.system, warnings: warningsBesideList(parent, found) };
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
  if (depth < SEARCH_DEPTH && conversationInResponsesBody(value)) return [];
  let shortest: string[] | undefined;
  for (const [key, child] of Object.entries(value)) {
    const rest = isPlainName(key) ? likelyPath(child, depth - 1) : undefined;
    if (rest && (!shortest || rest.length + 1 < shortest.length)) shortest = [key, ...rest];
  }
  return shortest;
}
