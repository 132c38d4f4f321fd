import { ownerOf, personOf } from '@threadlog/events';
import type { Person } from '@threadlog/events';
import type { Append, Cursor, Patience, StoredEvent } from '@threadlog/log';
import { isAfter, isTombstone, LogFullError, sequenceOf, START } from '@threadlog/log';
import type { NatsLog } from '../nats-log';
import { nextEntry } from '../lookup';
import { ConversationBill } from './bill';
import { overwrite } from './overwrite';
import { releaseReserve } from './reserve';

interface TombstoneOptions extends Patience {
  /** The conversation is left as it is unless its last event is at this cursor. */
  onlyAt?: Cursor;
}

/** It looks at every entry, for the bill, and since the last of a quarantined conversation may be unreadable or a fork. */
export async function endWithTombstone(
  log: NatsLog,
  conversationId: string,
  source: Append['source'],
  { onlyAt, ...patience }: TombstoneOptions = {},
): Promise<StoredEvent | undefined> {
  const after = { ...START };
  const bill = new ConversationBill();
  let owner: Person | undefined;
  for (;;) {
    const last = await log.lastEntry(conversationId, patience);
    if (!last) return undefined;
    if ('event' in last && isTombstone(last)) return last;
    for (;;) {
      const entry = await nextEntry(log.broker, conversationId, after.cursor);
      if (!entry) break;
      if ('event' in entry && isTombstone(entry) && isAfter(entry.cursor, last.cursor)) return entry;
      after.cursor = entry.cursor;
      if (!('event' in entry)) continue;
      after.version = Math.max(after.version, entry.event.version);
      owner ??= personOf(ownerOf(entry.event));
      bill.add(entry.event);
    }
    if (onlyAt !== undefined && after.cursor !== onlyAt) return undefined;
    const draft = { type: 'ConversationErased', data: bill.within(log.maxMessageBytes / 2) } as const;
    const request = { conversationId, userId: '', ...owner, after, draft, source, ...patience };
    const stored = await appendMakingRoom(log, request);
    if (stored !== 'conflict') return stored;
  }
}

async function appendMakingRoom(log: NatsLog, request: Append) {
  const room = makeRoom(log, request);
  for (;;) {
    try {
      return await log.append(request);
    } catch (error) {
      if (!(error instanceof LogFullError)) throw error;
      if (!(await room.next()).done) continue;
      throw new LogFullError(
        `${error.message} This conversation was removed but for its last event, which did not free enough. ` +
          'Erase it again once there is room.',
        { cause: error },
      );
    }
  }
}

/**
 * Frees a little more at each step. What the conversation itself holds comes after the reserve, since until
 * the tombstone is stored a reader takes its absence for damage. The last event stays, for the append's guard.
 */
async function* makeRoom(log: NatsLog, { conversationId, after }: Append): AsyncGenerator<void> {
  const { broker } = log;
  const subject = broker.names.conversation(conversationId);
  const removeOldest = () =>
    overwrite(broker, broker.names.stream, subject, { before: sequenceOf(after.cursor), most: 1 });
  yield await releaseReserve(log);
  while ((await removeOldest()) > 0) yield;
  yield await log.bodies.eraseAll(conversationId);
}
