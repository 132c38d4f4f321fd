import type { Append } from '../append';
import type { StoredEvent } from '../entries';
import type { EventLog } from '../event-log';
import { nextEntry } from '../lookup';
import { conversationOf } from '../names';
import type { Names } from '../names';
import { isTombstone } from '../read-conversation';
import { rideOutOutage } from '../retry';
import type { Patience } from '../retry';
import { overwrite } from './overwrite';

/** A note in the state bucket that outlives a crash of whoever began the erasure. */
interface Note {
  at: number;
}

const NOTES = 'erasing.';
/** A note stays this long, to catch a body whose writer died just after the tombstone. */
const LINGER_MS = 60_000;

const noteSubject = (names: Names, conversationId: string) => names.stateKey(NOTES + conversationId);

/** From here on the erasure will happen, whatever becomes of this process. */
export function noteErasure(log: EventLog, conversationId: string): Promise<void> {
  return log.state.put(NOTES + conversationId, { at: Date.now() } satisfies Note);
}

/** Listing a bucket's keys takes a consumer. Asking its stream is one request, which suits polling. */
export async function unfinishedErasures({ broker: { manager, names } }: EventLog): Promise<string[]> {
  const { state } = await manager.streams.info(names.streams.state, {
    subjects_filter: noteSubject(names, '*'),
  });
  return Object.keys(state.subjects ?? {}).map(conversationOf);
}

/** A delete would leave a marker on the subject. */
async function dropNote({ broker: { manager, names } }: EventLog, conversationId: string): Promise<void> {
  await manager.streams.purge(names.streams.state, { filter: noteSubject(names, conversationId) });
}

/**
 * Ends a conversation with a tombstone, and overwrites its earlier events and its bodies. It is safe to repeat.
 * Returns the tombstone, or undefined if there never was such a conversation.
 */
export async function eraseConversation(
  log: EventLog,
  conversationId: string,
  source: Append['source'],
  patience?: Patience,
): Promise<StoredEvent | undefined> {
  if (!(await log.lastEntry(conversationId, patience))) return undefined;
  const attempt = async () => {
    await noteErasure(log, conversationId);
    return erase(log, conversationId, source, patience);
  };
  return rideOutOutage(`erase conversation ${conversationId}`, attempt, patience);
}

/** Does whatever is left of each noted erasure. One that fails keeps its note, and holds up no other. */
export async function finishErasures(log: EventLog): Promise<void> {
  const failures: unknown[] = [];
  for (const conversationId of await unfinishedErasures(log)) {
    try {
      const note = await log.state.get<Note>(NOTES + conversationId);
      const isLastLook = Date.now() - (note?.value.at ?? 0) > LINGER_MS;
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

async function erase(log: EventLog, conversationId: string, source: Append['source'], patience?: Patience) {
  const { broker } = log;
  const tombstone = await endWithTombstone(log, conversationId, source, patience);
  if (!tombstone) return undefined;
  await overwrite(broker, broker.names.stream, broker.names.conversation(conversationId), tombstone.sequence);
  await log.bodies.eraseAll(conversationId);
  return tombstone;
}

/** It looks at every entry, because the last one of a quarantined conversation may be unreadable or a fork. */
async function endWithTombstone(
  log: EventLog,
  conversationId: string,
  source: Append['source'],
  patience?: Patience,
): Promise<StoredEvent | undefined> {
  const after = { version: 0, sequence: 0 };
  let owner: string | undefined;
  for (;;) {
    const last = await log.lastEntry(conversationId, patience);
    if (!last) return undefined;
    if ('event' in last && isTombstone(last)) return last;
    for (let entry; (entry = await nextEntry(log.broker, conversationId, after.sequence));) {
      if ('event' in entry && isTombstone(entry) && entry.sequence > last.sequence) return entry;
      after.sequence = entry.sequence;
      if (!('event' in entry)) continue;
      after.version = Math.max(after.version, entry.event.version);
      owner ??= entry.event.userid;
    }
    const draft = { type: 'ConversationErased', data: {} } as const;
    const stored = await log.append({
      conversationId,
      userId: owner ?? '',
      after,
      draft,
      source,
      ...patience,
    });
    if (stored !== 'conflict') return stored;
  }
}
