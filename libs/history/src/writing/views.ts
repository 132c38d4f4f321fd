import { sumBy } from 'es-toolkit/math';
import { LRUCache } from 'lru-cache';
import { bytesOf, DamagedLogError, isTombstone, sequenceOf } from '@threadlog/log';
import type { LogEntry } from '@threadlog/log';
import type { NatsLog } from '@threadlog/log-nats';
import type { Commit } from '@threadlog/projection';
import type { ConversationRow, HeadRow } from '../entities';
import { recall } from '../rows/recall';
import { newView } from '../rows/view';
import type { View } from '../rows/view';
import { withoutLongInputs } from './long-inputs';

export interface Remembered {
  view: View;
  /** What it may hold of the events of its open turn. */
  bytes: number;
  /** Why its open turns could not be read again. */
  problem?: string;
}

const CACHE_BYTES = 32 * 1024 * 1024;
/** A conversation as large as the cache would be pushed out by every other, and read again for each batch. */
const MOST_COUNTED_BYTES = CACHE_BYTES / 4;
const READS_AT_ONCE = 16;
const VIEW_BYTES = 1536;
const TURN_BYTES = 512;

/** A message is counted by its turn's row instead. */
export const heldBytesOf = (entry: LogEntry) =>
  'event' in entry && entry.event.type === 'MessageReceived' ? 0 : bytesOf(entry);

function sizeOf({ view, bytes }: Remembered): number {
  const turns = view.queued.concat(view.open?.row ?? []);
  const turnBytes = sumBy(
    turns,
    ({ user_input, metadata }) => TURN_BYTES + user_input.length + (metadata?.length ?? 0),
  );
  return Math.min(VIEW_BYTES + turnBytes + bytes, MOST_COUNTED_BYTES);
}

const STILL_HERE = { name: 'still here', text: 'SELECT 1' };
const STORED_VIEWS = {
  name: 'stored views',
  text: `SELECT to_json(h) AS head, (SELECT to_json(c) FROM conversations c WHERE c.id = h.conversation_id) AS conversation
         FROM conversation_heads h WHERE h.conversation_id = ANY($1)`,
};

/** The views of recent conversations. Any other comes from its head row, and from the log if it has an open turn. */
export class Views {
  private readonly cache = new LRUCache<string, Remembered>({
    maxSize: CACHE_BYTES,
    sizeCalculation: sizeOf,
  });

  constructor(private readonly log: NatsLog) {}

  /** For a view whose rows will be stored before it is loaded again. */
  remember(conversationId: string, remembered: Remembered): void {
    // The cache measures an entry again only when it is another object.
    this.cache.set(conversationId, { ...remembered, view: withoutLongInputs(remembered.view) });
  }

  async load(conversationIds: readonly string[], commit: Commit): Promise<Map<string, Remembered>> {
    const views = new Map<string, Remembered>();
    const missing: string[] = [];
    for (const id of conversationIds) {
      const cached = this.cache.get(id);
      views.set(id, cached ? { ...cached } : { view: newView(id), bytes: 0 });
      if (!cached) missing.push(id);
    }
    const stored = missing.length > 0 ? await storedViews(commit, missing) : [];
    for (const view of stored) views.set(view.head.conversation_id, { view, bytes: 0 });

    const open = stored.filter(({ head }) => head.rest_version < head.version && head.quarantine === null);
    while (open.length > 0) {
      const recalled = await Promise.all(
        open.splice(0, READS_AT_ONCE).map((view) => this.withOpenTurns(view)),
      );
      for (const remembered of recalled) views.set(remembered.view.head.conversation_id, remembered);
      // PostgreSQL takes a session that stays silent for a frozen projector's.
      await commit.read(STILL_HERE, []);
    }
    return views;
  }

  private async withOpenTurns(view: View): Promise<Remembered> {
    const { sequence, rest_version, rest_sequence } = view.head;
    try {
      const last = await this.log.knownEntryFrom(view.head.conversation_id, sequence);
      if (last.cursor !== sequence || !('event' in last))
        throw new DamagedLogError(`event ${sequenceOf(sequence)} is gone from the log`);
      const events = await this.log.readUpTo(last, { version: rest_version, cursor: rest_sequence });
      if (events.some(isTombstone)) throw new DamagedLogError('the conversation is being erased');
      const recalled = recall(view, events);
      const ofOpenTurn = events.filter(({ event }) => recalled.open && event.turnid === recalled.open.row.id);
      return { view: recalled, bytes: sumBy(ofOpenTurn, heldBytesOf) };
    } catch (error) {
      if (!(error instanceof DamagedLogError)) throw error;
      return { view, bytes: 0, problem: error.message };
    }
  }
}

async function storedViews(commit: Commit, conversationIds: string[]): Promise<View[]> {
  const { rows } = await commit.read<{ head: HeadRow; conversation: ConversationRow | null }>(STORED_VIEWS, [
    conversationIds,
  ]);
  return rows.map(({ head, conversation }) => ({
    head,
    conversation: conversation ?? undefined,
    queued: [],
  }));
}
