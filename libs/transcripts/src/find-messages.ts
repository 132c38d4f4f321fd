import { BadRecord, ForeignRecord } from './bad-record';
import { exchangeIn, type Exchange } from './exchange';
import { isList, isObject, isPlainName } from './fields';
import { listIn } from './halves';
import { isMessage, isMessageList } from './is-message';
import { leftOut, mayHoldReply } from './left-out';
import { valueAt, type Path } from './paths';
import { sessionMessageIn } from './strands-sessions';

const SEARCH_DEPTH = 5;
const MOST_PATHS_TRIED = 20;
const MOST_PLACES_NAMED = 5;

export interface FoundConversation {
  messages: unknown[];
  /** Anthropic's form has the system prompt beside the list. */
  system?: unknown;
  /** About the record as a whole. */
  warnings?: string[];
  /** The messages of the request, if those of a response follow them. */
  requestMessages?: unknown[];
  /** A field that is not read may hold the reply, and no path was given to pass it over. */
  mayLackReply?: boolean;
  /** The positions of messages that are known to start a step, even right after another of the assistant's. */
  stepStarts?: Set<number>;
}

export function isListOfConversations(value: unknown, messagesPath = 'messages'): value is unknown[] {
  if (!isList(value)) return false;
  if (value.some((item) => isList(valueAt(item, messagesPath.split('.'))))) return true;
  return !value.some(isMessage) && value.some((item) => isList(item) || isObject(item));
}

export function findMessages(record: unknown, givenPath?: string): FoundConversation {
  const found = conversationAt(record, pathIn(record, givenPath));
  if (!found) {
    throw new ForeignRecord(
      `There is no list of messages at "${givenPath ?? 'messages'}". ${remedy(record)}`,
    );
  }
  if (found.messages.length === 0) throw new BadRecord('The list of messages is empty. Remove the record.');
  const places = leftOut(record, found);
  return {
    system: found.system,
    requestMessages: found.requestMessages,
    messages: found.messages.map((message) => sessionMessageIn(message)?.message ?? message),
    warnings: [...(found.warnings ?? []), ...warningsOfLeftOut(record, places)],
    mayLackReply: givenPath === undefined && places.some(mayHoldReply),
  };
}

export function hasMessages(record: unknown, givenPath?: string): boolean {
  return conversationAt(record, pathIn(record, givenPath)) !== undefined;
}

export function pathIn(record: unknown, givenPath?: string): Path {
  return givenPath === undefined || isList(record) ? [] : givenPath.split('.');
}

function conversationAt(record: unknown, path: Path): Exchange | undefined {
  const value = valueAt(record, path);
  if (isObject(value)) return exchangeIn(value, path);
  if (!isList(value)) return undefined;
  const [parentPath, key] = [path.slice(0, -1), path.at(-1)];
  const parent = valueAt(record, parentPath);
  if (key === undefined || !isObject(parent)) return { messages: value, read: [path] };
  return listIn(parent, value, parentPath, key);
}

function warningsOfLeftOut(record: unknown, places: Path[]): string[] {
  if (places.length === 0) return [];
  const best = bestPath(record);
  const advice = best?.leftOut.length === 0 ? ` ${adviceFor(best.path)}` : '';
  return places.slice(0, MOST_PLACES_NAMED).map((place) => {
    const field = place.every(isPlainName) ? `The field ${quoted(place)}` : 'A field with an unusual name';
    return `${field} is not read.${advice}`;
  });
}

function remedy(record: unknown): string {
  const best = bestPath(record);
  if (!best) {
    return isMessage(record)
      ? 'This is a single message: put the messages of a conversation in one list.'
      : 'Give a list of {"role", "content"} objects, and name its key with --messages-path.';
  }
  const [place] = best.leftOut;
  if (!place) return adviceFor(best.path);
  const lost = place.every(isPlainName) ? quoted(place) : 'a field with an unusual name';
  return `No path reads the whole record, and the nearest leaves out ${lost}. ${adviceFor(best.path)}`;
}

const quoted = (path: Path) => `"${path.join('.')}"`;

const adviceFor = (path: Path) =>
  path.length === 0 ? 'Leave out --messages-path.' : `Try --messages-path ${path.join('.')}`;

/** Of the paths that leave out the least, the shortest. */
function bestPath(record: unknown): { path: Path; leftOut: Path[] } | undefined {
  return pathsToMessages(record, [])
    .sort((a, b) => a.length - b.length)
    .slice(0, MOST_PATHS_TRIED)
    .flatMap((path) => {
      const found = conversationAt(record, path);
      return found ? { path, leftOut: leftOut(record, found) } : [];
    })
    .sort((a, b) => a.leftOut.length - b.leftOut.length)[0];
}

function pathsToMessages(value: unknown, path: Path): Path[] {
  if (isMessageList(value)) return [path];
  if (path.length === SEARCH_DEPTH || !isObject(value)) return [];
  const below = Object.entries(value)
    .filter(([key]) => isPlainName(key))
    .flatMap(([key, child]) => pathsToMessages(child, [...path, key]));
  // A list under "messages" is named by its own path, unless a response beside it is read too.
  const exchange = exchangeIn(value, path);
  const isMoreThanList = exchange && (!isList(value.messages) || exchange.requestMessages !== undefined);
  return isMoreThanList ? [path, ...below] : below;
}
