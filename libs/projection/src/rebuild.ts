import { eventsBetween, isAfter, isBefore, isTombstone, LOG_START, sequenceOf } from '@threadlog/log';
import type { NatsLog } from '@threadlog/log-nats';
import { isUuid } from '@threadlog/events';
import type { Cursor } from '@threadlog/log';
import type { TablePair } from './catalog';
import {
  lockCheckpoint,
  prepareTables,
  readCheckpoint,
  replaceCheckpoint,
  reportIfLogLost,
} from './checkpoint';
import type { Checkpoint } from './checkpoint';
import { connectDatabase, withConnection } from './database';
import { applyDifferences, differingConversations, listDifferences } from './differences';
import type { Counts, Difference, Scope } from './differences';
import { countInstances, sessionName, tryLock } from './instances';
import type { Projection, Sql } from './projection';
import { TableReplay } from './replay';
import type { ReplayProgress } from './replay';

export interface ReplayJob {
  projection: Projection;
  log: NatsLog;
  databaseUrl: string;
  onProgress: ReplayProgress;
  /** Called in a rebuild's transaction, while the live tables are as they were. If it throws, they stay so. */
  beforeChanges?: (sql: Sql, tables: TablePair[], scope: Scope) => Promise<void>;
}

export interface Rebuilt {
  sequence: number;
  tables: Record<string, Counts>;
}

export interface Verified extends Rebuilt {
  ok: boolean;
  /** What is wrong with the tables as a whole. */
  problem: string | null;
  /** The first few of each table. */
  differences: Difference[];
}

const NAMED_ROWS = 100;
const CATCH_UP_ROUNDS = 5;
const NEAR_THE_END = 500;

/**
 * Replays the log into copies of the tables, and makes the live ones match in one transaction.
 * The projector waits only for that, and it covers only the conversations that differ or have just moved.
 */
export function rebuild(job: ReplayJob): Promise<Rebuilt> {
  const { projection, log, onProgress } = job;
  const { name } = projection;
  return inSession(job, 'rebuild', async (sql) => {
    await claimRebuild(sql, job);
    // The tables may be all that shows a loss, and will not show it afterwards.
    await reportIfLogLost(sql, projection, log);
    await prepareTables(sql, projection, 'rebuild');
    const replay = await TableReplay.begin(sql, projection, log, onProgress);
    await approach(replay, await readCheckpoint(sql, name));

    const differing = await replay.transaction('REPEATABLE READ', async () => {
      const checkpoint = await readCheckpoint(sql, name);
      if (!checkpoint || isBefore(checkpoint.cursor, replay.cursor)) return undefined;
      if (await replay.problemWith(checkpoint)) return undefined;
      await replay.advanceTo(checkpoint.cursor);
      return differingConversations(sql, replay.tables);
    });
    replay.touched = differing && new Set(differing);
    await catchUp(replay);

    return replay.transaction('READ COMMITTED', async () => {
      // A rebuild that is frozen must not hold the projector up for good.
      await sql.query("SET LOCAL idle_in_transaction_session_timeout = '10s'");
      const { logIdentity } = replay;
      await lockCheckpoint(sql, name, logIdentity);
      await replay.advanceTo((await replay.logInfo()).end);
      const scope = replay.touched && [...replay.touched];
      await job.beforeChanges?.(sql, replay.tables, scope);
      const tables = await applyDifferences(sql, replay.tables, scope);
      const { cursor } = replay;
      const entry = cursor === LOG_START ? undefined : await log.entryAt(cursor);
      await replaceCheckpoint(sql, name, { cursor, logIdentity, entry });
      return { sequence: sequenceOf(cursor), tables };
    });
  });
}

async function claimRebuild(sql: Sql, { projection: { name }, log }: ReplayJob): Promise<void> {
  if (!(await tryLock(sql, `rebuild ${name}`)))
    throw new Error(`Another rebuild of "${name}" is running. Wait for it to end.`);
  const checkpoint = await readCheckpoint(sql, name);
  // Most likely a wrong setting or a lost disk, and the tables may be the only copy left.
  if (checkpoint && checkpoint.cursor !== LOG_START && (await log.info()).events === 0) {
    throw new Error(
      'The log is empty and the tables are not, so a rebuild would only delete them. Check NATS_URL and ' +
        'THREADLOG_NAMESPACE, restore a backup, or point DATABASE_URL at an empty database.',
    );
  }
}

/** Does the bulk of the replay outside any transaction, without passing the live tables. */
async function approach(replay: TableReplay, checkpoint: Checkpoint | undefined): Promise<void> {
  if (checkpoint && !(await replay.problemWith(checkpoint))) await replay.advanceTo(checkpoint.cursor);
  await replay.analyse();
}

async function catchUp(replay: TableReplay): Promise<void> {
  for (let round = 0; round < CATCH_UP_ROUNDS; round++) {
    const { end } = await replay.logInfo();
    const wasNear = eventsBetween(replay.cursor, end) < NEAR_THE_END;
    await replay.advanceTo(end);
    if (wasNear) return;
    await replay.analyse();
  }
}

/** Compares the live tables, as they are at one moment, with a replay. It changes and holds up nothing. */
export function verify(job: ReplayJob): Promise<Verified> {
  const { projection, log, onProgress } = job;
  const { name } = projection;
  return inSession(job, 'verify', async (sql) => {
    const replay = await TableReplay.begin(sql, projection, log, onProgress);
    await approach(replay, await readCheckpoint(sql, name));

    return replay.transaction('REPEATABLE READ', async () => {
      const checkpoint = await readCheckpoint(sql, name);
      const reached = checkpoint?.cursor ?? LOG_START;
      const { end } = await replay.logInfo();
      let problem = await replay.problemWith(checkpoint);
      // Tables that a projector is working on are right if they match the log as far as it has got.
      if (!problem && isBefore(reached, end) && (await countInstances(sql, name)).active === 0) {
        problem = `the tables are ${eventsBetween(reached, end)} events behind the log, and no projector is running`;
      }
      await replay.advanceTo(problem ? end : reached);

      const differing = await differingConversations(sql, replay.tables);
      const erased = await erasedAfter(log, replay.cursor, differing ?? []);
      const scope = differing?.filter((id) => !erased.has(id));
      const tables: Verified['tables'] = {};
      const differences: Difference[] = [];
      for (const table of replay.tables) {
        const found = await listDifferences(sql, table, scope, NAMED_ROWS);
        tables[table.name] = found.counts;
        differences.push(...found.differences);
      }
      const ok = !problem && differences.length === 0;
      return { ok, problem: problem ?? null, sequence: sequenceOf(replay.cursor), tables, differences };
    });
  });
}

/** Their events may have gone before the replay read them, and their rows are about to go. */
async function erasedAfter(log: NatsLog, cursor: Cursor, conversationIds: string[]): Promise<Set<string>> {
  const erased = new Set<string>();
  for (const id of conversationIds.filter(isUuid)) {
    const last = await log.lastEntry(id);
    if (last && isTombstone(last) && isAfter(last.cursor, cursor)) erased.add(id);
  }
  return erased;
}

function inSession<T>(job: ReplayJob, role: string, work: (sql: Sql) => Promise<T>): Promise<T> {
  const name = sessionName(job.projection.name, role);
  return withConnection(connectDatabase(job.databaseUrl, name, { pipeline: true }), work);
}
