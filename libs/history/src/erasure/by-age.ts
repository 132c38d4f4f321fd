import { unlessDamaged } from '@threadlog/log';
import { eraseIfUnchanged } from '@threadlog/log-nats';
import { countOldConversations, oldConversations } from '../index';
import type { AgeSearch, HistoryDatabase, OldConversation } from '../index';
import { awaitsJob } from '@threadlog/runtime/jobs';
import { MissionStore } from '@threadlog/runtime/missions';
import type { Erased, BulkErasure } from './bulk-erasure';

const PAGE = 500;

/**
 * Erases the conversations that have been inactive for `ageMs`, but none with an open thread, a background job or a
 * mission's next tick. The tables only suggest them: one that has had an event since is left alone.
 */
export async function eraseOld(
  run: BulkErasure,
  tables: HistoryDatabase,
  { ageMs, ...owner }: { ageMs: number } & Omit<AgeSearch, 'before'>,
  signal?: AbortSignal,
): Promise<Erased> {
  const search = { ...owner, before: new Date(Math.max(0, Date.now() - ageMs)) };
  const total = await tables.read((db) => countOldConversations(db, search));
  const store = new MissionStore(run.log);
  const erased = { missions: 0, tokens: 0, kept: 0 };
  let done = 0;
  for await (const old of inPages(tables, search)) {
    signal?.throwIfAborted();
    const { conversation_id: id, user_id: userId, tenant } = old;
    const person = { userId, tenant: tenant ?? undefined };
    const mission = await store.outline(person, id);
    const goes = old.is_at_rest && !mission?.isScheduled && (await eraseAsFound(run, old));
    if (!goes) erased.kept++;
    else if (mission) {
      if (!run.isDryRun) await store.delete(person, id);
      erased.missions++;
    }
    done++;
    run.onProgress(done, Math.max(done, total), goes ? id : undefined);
  }
  return erased;
}

async function* inPages(tables: HistoryDatabase, search: AgeSearch): AsyncGenerator<OldConversation> {
  let page: OldConversation[] = [];
  do {
    const after = page.at(-1);
    page = await tables.read((db) => oldConversations(db, search, { after, limit: PAGE }));
    yield* page;
  } while (page.length === PAGE);
}

async function eraseAsFound(
  { log, isDryRun }: BulkErasure,
  { conversation_id: id, sequence }: OldConversation,
) {
  if ((await log.lastEntry(id))?.cursor !== sequence) return false;
  // No job's result could reach a conversation whose log is damaged.
  const stored = (await log.read(id).catch(unlessDamaged)) ?? [];
  const events = stored.map(({ event }) => event);
  if (awaitsJob(id, events)) return false;
  return isDryRun === true || (await eraseIfUnchanged(log, id, sequence)) !== undefined;
}
