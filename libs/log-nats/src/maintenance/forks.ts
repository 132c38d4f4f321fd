// A fork that was cut short holds a person's words where they cannot see them, so it is erased.
import { isCopy } from '@threadlog/events';
import { LOG_START } from '@threadlog/log';
import type { Cursor } from '@threadlog/log';
import type { NatsLog } from '../nats-log';
import { eraseIfUnchanged } from './erasure';

const NOTES = 'forking.';

/** Notes the fork for as long as `write` has not succeeded. */
export async function whileForking<T>(log: NatsLog, forkId: string, write: () => Promise<T>): Promise<T> {
  await log.state.put(NOTES + forkId, true);
  const written = await write();
  // The sweep drops a note that is left.
  await dropNote(log, forkId).catch(() => {});
  return written;
}

/**
 * Erases the unfinished forks that have not grown since the last look.
 * It takes what that look gave: by fork, where it ended then.
 */
export async function eraseAbandonedForks(
  log: NatsLog,
  lastLook: ReadonlyMap<string, Cursor>,
): Promise<Map<string, Cursor>> {
  const ends = new Map<string, Cursor>();
  for (const key of await log.state.usedKeys(`${NOTES}*`)) {
    const forkId = key.slice(NOTES.length);
    const last = await log.lastEntry(forkId);
    const end = last?.cursor ?? LOG_START;
    const isUnfinished = !last || ('event' in last && isCopy(last.event));
    if (isUnfinished && lastLook.get(forkId) !== end) ends.set(forkId, end);
    else if (!last || !isUnfinished || (await eraseIfUnchanged(log, forkId, end)))
      await dropNote(log, forkId);
  }
  return ends;
}

async function dropNote({ state }: NatsLog, forkId: string): Promise<void> {
  await state.delete(NOTES + forkId);
  await state.dropMarker(NOTES + forkId);
}
