// The filters that `replay` and `cases export` share.
import type { Command } from 'commander';
import type { Log } from '@threadlog/log';
import { selectTurns } from '@threadlog/testing/replay';
import type { TurnFilter } from '@threadlog/testing/replay';
import { moment, positiveInteger, tenantName, userId, uuid } from '../arguments';
import { say } from '../output';
import { withProgress } from '../progress';
import { counted } from '../render';

export interface FilterFlags extends Pick<
  TurnFilter,
  'agent' | 'release' | 'tenant' | 'since' | 'until' | 'limit'
> {
  conversation?: string;
  user?: string;
  negativeFeedback?: boolean;
}

export const withFilters = (command: Command) =>
  command
    .option('--limit <n>', 'only the newest so many turns', positiveInteger)
    .option('--conversation <id>', 'only this conversation', uuid)
    .option('--agent <name>', 'only turns that this agent answered')
    .option('--release <name>', 'only turns that began on this release')
    .option('--user <id>', "only this user's turns", userId)
    .option('--tenant <name>', 'only in this tenant, or with "" in none', tenantName)
    .option('--since <time>', 'only turns from then on: an age such as 7d, a date or a time', moment)
    .option('--until <time>', 'only turns before then', moment)
    .option('--negative-feedback', 'only turns that were rated down');

export function filterOf(flags: FilterFlags): TurnFilter {
  const { conversation: conversationId, user: userId, negativeFeedback: hasNegativeFeedback } = flags;
  return { ...flags, conversationId, userId, hasNegativeFeedback };
}

export async function selectInLog(
  log: Log,
  flags: FilterFlags,
  signal: AbortSignal = new AbortController().signal,
) {
  const selection = await withProgress('events', (onProgress) =>
    selectTurns(log, filterOf(flags), { signal, onProgress }),
  );
  const { count, v1Conversations } = selection;
  if (v1Conversations > 0)
    say(
      `v1 kept no arguments, so the turns that it wrote in ${counted(v1Conversations, 'conversation')} are left out.`,
    );
  if (count === 0 && !signal.aborted)
    say('No completed turn matches. Check the filters, and THREADLOG_NAMESPACE.');
  return selection;
}
