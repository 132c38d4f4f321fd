import type { Append, Cursor, Patience, StoredEvent } from '@threadlog/log';
import { LogFullError, sequenceOf } from '@threadlog/log';
import type { NatsLog } from '../nats-log';
import { conversationOf } from '../names';
import type { Names } from '../names';
import { rideOutOutage } from '../retry';
import { overwrite } from './overwrite';
import { refillReserve, releaseReserve } from './reserve';
import { endWithTombstone } from './tombstone';

/** A note in the state bucket that outlives a crash of whoever began the erasure. */
interface Note {
  at: number;
  /** Nothing is erased before `at`. */
  isAhead?: boolean;
}

const NOTES = 'erasing.';
/** A note stays this long, to catch a body whose writer died just after the tombstone. */
const LINGER_MS = 60_000;

const noteSubject = (names: Names, conversationId: string) => names.stateKey(NOTES + conversationId);

/**
 * From here on the erasure will happen, whatever becomes of this process: after `inMs`, or a later note's time.
 * False if the log is too full for the note, which must not keep anything from being erased.
 */
export async function noteErasure(log: NatsLog, conversationId: string, inMs = 0): Promise<boolean> {
  try {
    const note: Note = { at: Date.now() + inMs, isAhead: inMs > 0 || undefined };
    await log.state.put(NOTES + conversationId, note);
    return true;
  } catch (error) {
    if (error instanceof LogFullError) return false;
    throw error;
  }
}

/** Listing a bucket's keys takes a consumer. Asking its stream is one request, which suits polling. */
export async function unfinishedErasures({ broker: { manager, names } }: NatsLog): Promise<string[]> {
  const { state } = await manager.streams.info(names.streams.state, {
    subjects_filter: noteSubject(names, '*'),
  });
  return Object.keys(state.subjects ?? {}).map(conversationOf);
}

/** A delete would leave a marker on the subject. */
async function dropNote({ broker: { manager, names } }: NatsLog, conversationId: string): Promise<void> {
  await manager.streams.purge(names.streams.state, { filter: noteSubject(names, conversationId) });
}

/**
 * Ends a conversation with a tombstone, and overwrites its earlier events, bodies and texts. It is safe to repeat.
 * Returns the tombstone, or undefined if there never was such a conversation.
 */
export async function eraseConversation(
  log: NatsLog,
  conversationId: string,
  source: Append['source'],
  patience?: Patience,
): Promise<StoredEvent | undefined> {
  if (!(await log.lastEntry(conversationId, patience))) return undefined;
  const attempt = async () => {
    if (!(await noteErasure(log, conversationId))) {
      await releaseReserve(log);
      await noteErasure(log, conversationId);
    }
    return erase(log, conversationId, source, patience);
  };
  return rideOutOutage(`erase conversation ${conversationId}`, attempt, patience);
}

/**
 * Erases a conversation only if its last event is still the one at `cursor`, which the append guard sees to.
 * So the tombstone comes before the note. Should this process die between them, a projector writes the note.
 */
export async function eraseIfUnchanged(
  log: NatsLog,
  conversationId: string,
  cursor: Cursor,
): Promise<StoredEvent | undefined> {
  const end = () => endWithTombstone(log, conversationId, 'cli', { onlyAt: cursor });
  const tombstone = await rideOutOutage(`erase conversation ${conversationId}`, end);
  return tombstone && eraseConversation(log, conversationId, 'cli');
}

/** Does whatever is left of each noted erasure. One that fails keeps its note, and holds up no other. */
export async function finishErasures(log: NatsLog): Promise<void> {
  const failures: unknown[] = [];
  for (const conversationId of await unfinishedErasures(log)) {
    try {
      const note = await log.state.get<Note>(NOTES + conversationId);
      const age = Date.now() - (note?.value.at ?? 0);
      if (note?.value.isAhead && age < 0) continue;
      const isLastLook = age > LINGER_MS;
      const tombstone = await erase(log, conversationId, 'cli');
      // Without a tombstone the log is empty for now, and a restore is about to bring the conversation.
      const isSettled = tombstone !== undefined || (await log.info()).events > 0;
      if (isLastLook && isSettled) await dropNote(log, conversationId);
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0) throw new AggregateError(failures);
}

async function erase(log: NatsLog, conversationId: string, source: Append['source'], patience?: Patience) {
  const { broker } = log;
  const { stream } = broker.names;
  const subject = broker.names.conversation(conversationId);
  const tombstone = await endWithTombstone(log, conversationId, source, patience);
  if (!tombstone) return undefined;
  // At once, or waiting threads would take the reserve's room. Under a quota it fits only after the deletes.
  await refillReserve(log);
  await overwrite(broker, stream, subject, { before: sequenceOf(tombstone.cursor) });
  await log.bodies.eraseAll(conversationId);
  await log.state.eraseTexts(conversationId);
  await refillReserve(log);
  return tombstone;
}
