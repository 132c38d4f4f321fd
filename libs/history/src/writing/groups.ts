import type { LogEntry } from '@threadlog/log';
import { groupBy } from 'es-toolkit/array';

/** Enough that a statement's own cost is small beside that of its rows. */
const GROUP_ENTRIES = 400;

/** Each conversation's entries, in order. */
export type ByConversation = Map<string, LogEntry[]>;

export function byConversation(entries: readonly LogEntry[]): ByConversation {
  return new Map(Object.entries(groupBy(entries, (entry) => entry.conversationId)));
}

/** Splits a batch so that each conversation's entries stay together. */
export function inGroups(conversations: ByConversation): ByConversation[] {
  const groups: ByConversation[] = [];
  let size = Infinity;
  for (const [id, own] of conversations) {
    if (size >= GROUP_ENTRIES) {
      groups.push(new Map());
      size = 0;
    }
    groups.at(-1)?.set(id, own);
    size += own.length;
  }
  return groups;
}
