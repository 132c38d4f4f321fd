import { groupBy } from 'es-toolkit/array';
import type { LogEntry } from '@threadlog/event-log';

/** Enough that a statement's own cost is small beside that of its rows. */
const GROUP_ENTRIES = 250;

/** Splits a batch so that each conversation's entries stay together, and in order. */
export function inGroups(entries: readonly LogEntry[]): LogEntry[][] {
  const groups: LogEntry[][] = [];
  // A subject's last token could be any text, such as `constructor`.
  for (const own of Object.values(groupBy(entries, ({ conversationId }) => `id ${conversationId}`))) {
    const last = groups.at(-1);
    if (last && last.length < GROUP_ENTRIES) last.push(...own);
    else groups.push(own);
  }
  return groups;
}
