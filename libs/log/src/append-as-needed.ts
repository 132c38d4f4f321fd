import { ownerOf } from '@threadlog/events';
import type { Draft } from '@threadlog/events';
import type { Append } from './append';
import type { Patience } from './retry';
import type { Log } from './log';
import { isBefore, LOG_START } from './cursor';
import { isTombstone, positionOf, START } from './entries';
import type { StoredEvent } from './entries';

/**
 * Appends what `decide` gives for a conversation's events, under the guard, until it gives nothing.
 * Returns whether anything was appended. An erased conversation takes nothing.
 */
export async function appendAsNeeded(
  log: Pick<Log, 'append' | 'head' | 'readUpTo'>,
  request: Pick<Append, 'conversationId' | 'source'> & Patience,
  decide: (events: readonly StoredEvent[]) => Draft | undefined,
): Promise<boolean> {
  let events: StoredEvent[] = [];
  let hasAppended = false;
  for (;;) {
    const head = await log.head(request.conversationId, request);
    if (!head || isTombstone(head)) return hasAppended;
    // A head that is older than what was read has lost those events, or does not have them yet.
    if (isBefore(head.cursor, events.at(-1)?.cursor ?? LOG_START)) events = [];
    const last = events.at(-1);
    events = events.concat(await log.readUpTo(head, last ? positionOf(last) : START, request));
    const draft = decide(events);
    if (!draft) return hasAppended;
    const stored = await log.append({ ...request, ...ownerOf(head.event), after: positionOf(head), draft });
    hasAppended ||= stored !== 'conflict';
  }
}
