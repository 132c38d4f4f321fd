import { isTombstone, LOG_START, messageOf } from '@threadlog/log';
import { eraseConversation, unfinishedErasures } from '@threadlog/log-nats';
import type { NatsLog } from '@threadlog/log-nats';
import type { Person } from '@threadlog/events';
import { asSql, headsOfUserId, HISTORY } from '../index';
import type { HistoryDatabase } from '../index';
import { MissionStore } from '@threadlog/runtime/missions';
import { mismatch, readCheckpoint } from '@threadlog/projection';
import { Tokens } from '@threadlog/service';
import type { Erased, BulkErasure } from './bulk-erasure';

/** What is stored under one user id, in every tenant. */
export interface Traces {
  conversations: Map<string, { tenant?: string; isErased: boolean }>;
  /** Their holders have no tenant. */
  tokenIds: string[];
}

/** The tables say what the log held up to their checkpoint, and the rest is read from the log. */
export async function tracesOf(
  userId: string,
  log: NatsLog,
  tables: HistoryDatabase,
  warn: (message: string) => void,
): Promise<Traces> {
  const index = await tables
    .snapshot(async (db) => ({
      checkpoint: await readCheckpoint(asSql(db), HISTORY),
      heads: await headsOfUserId(db, userId),
    }))
    .catch((error: unknown) => void warn(`${messageOf(error)} The whole log is searched instead.`));
  const info = await log.info();
  const { checkpoint, heads = [] } = index ?? {};
  const isOfThisLog = checkpoint && !(await mismatch(checkpoint, info, log));

  const conversations: Traces['conversations'] = new Map();
  for (const { conversation_id, tenant, erased } of isOfThisLog ? heads : [])
    conversations.set(conversation_id, { tenant: tenant ?? undefined, isErased: erased });
  for await (const entry of log.between(isOfThisLog ? checkpoint.cursor : LOG_START, info.end)) {
    if ('event' in entry && entry.event.userid === userId)
      conversations.set(entry.conversationId, { tenant: entry.event.tenant, isErased: isTombstone(entry) });
  }
  const tokens = (await new Tokens(log).list()).filter(({ user_id }) => user_id === userId);
  return { conversations, tokenIds: tokens.map(({ id }) => id) };
}

/** Erased conversations count, or a repeated command would go on to someone else with the same id. */
export function tenantsOf({ conversations, tokenIds }: Traces): (string | undefined)[] {
  const tenants = new Set([...conversations.values()].map(({ tenant }) => tenant));
  return [...(tokenIds.length > 0 ? tenants.add(undefined) : tenants)];
}

/** Tokens and missions go first, so that neither adds to what is being erased. */
export async function eraseUser(run: BulkErasure, person: Person, traces: Traces): Promise<Erased> {
  const { log, isDryRun } = run;
  const store = new MissionStore(log);
  const tokenIds = person.tenant === undefined ? traces.tokenIds : [];
  const missions = await store.outlines(person);
  const own = [...traces.conversations].filter(([, { tenant }]) => tenant === person.tenant);
  if (!isDryRun) {
    for (const id of tokenIds) await new Tokens(log).revoke(id);
    for (const { id } of missions) await store.delete(person, id);
    // An earlier run may have died between a tombstone and the overwriting.
    const unfinished = new Set(await unfinishedErasures(log));
    for (const [id, { isErased }] of own)
      if (isErased && unfinished.has(id)) await eraseConversation(log, id, 'cli');
  }
  const ids = own.flatMap(([id, { isErased }]) => (isErased ? [] : id));
  for (const [index, id] of ids.entries()) {
    if (!isDryRun) await eraseConversation(log, id, 'cli');
    run.onProgress(index + 1, ids.length, id);
  }
  return { missions: missions.length, tokens: tokenIds.length, kept: 0 };
}
