import { escapeIdentifier } from 'pg';
import { fateOf, isReallyLost, noteEndChecked } from '@threadlog/log-nats';
import type { Cursor, LogEntry, LogInfo } from '@threadlog/log';
import type { NatsLog } from '@threadlog/log-nats';
import { LOG_START, sequenceOf } from '@threadlog/log';
import { tableExists } from './database';
import type { Projection, Sql } from './projection';

export interface Place {
  cursor: Cursor;
  /** Rises with each rebuild, which may change rows and leave the cursor as it was. */
  generation: number;
}

export interface Checkpoint extends Place {
  name: string;
  logIdentity: string;
  /** Null at the start, and where the last entry was not a readable event. */
  eventId: string | null;
  conversationId: string | null;
  /** When its event was last seen in the log, in milliseconds. Null if 0.3 or earlier wrote it. */
  seenAt: number | null;
  /** Why the projection has stopped, if it has. */
  halted: string | null;
}

/** The tables hold rows of events that the log does not have. */
export class LogMismatchError extends Error {
  override name = 'LogMismatchError';
}

// Through JSON, since a table that no projector of this release has prepared lacks that column.
const SELECT = `SELECT name, sequence::float8 AS cursor, generation, log_identity AS "logIdentity", event_id AS "eventId",
                       conversation_id AS "conversationId", halted, to_jsonb(c) -> 'seen_at' AS "seenAt"
                FROM threadlog_checkpoints c`;

/** Brings the tables up to this release. If it throws, the caller's session must end, which frees the lock. */
export async function prepareTables(sql: Sql, projection: Projection, purpose: 'project' | 'rebuild') {
  await sql.query("SELECT pg_advisory_lock(hashtext('threadlog_checkpoints'))");
  await projection.migrate(sql, purpose);
  await sql.query(`
    CREATE TABLE IF NOT EXISTS threadlog_checkpoints (
      name text PRIMARY KEY,
      sequence bigint NOT NULL,
      generation integer NOT NULL DEFAULT 0,
      log_identity text NOT NULL,
      event_id text,
      conversation_id text,
      halted text
    )`);
  // `ADD IF NOT EXISTS` would wait for every reader, even with nothing to add.
  const { rows } = await sql.query(
    "SELECT FROM pg_attribute WHERE attrelid = 'threadlog_checkpoints'::regclass AND attname = 'seen_at'",
  );
  if (rows.length === 0) await sql.query('ALTER TABLE threadlog_checkpoints ADD seen_at float8');
  await sql.query("SELECT pg_advisory_unlock(hashtext('threadlog_checkpoints'))");
}

export async function readCheckpoints(sql: Sql): Promise<Checkpoint[]> {
  if (!(await tableExists(sql, 'threadlog_checkpoints'))) return [];
  return (await sql.query<Checkpoint>(`${SELECT} ORDER BY name`)).rows;
}

export async function readCheckpoint(sql: Sql, name: string): Promise<Checkpoint | undefined> {
  return (await readCheckpoints(sql)).find((checkpoint) => checkpoint.name === name);
}

/** For tables that are created anew, so that they fill from the start of the log. */
export async function forgetCheckpoint(sql: Sql, name: string): Promise<void> {
  if (await tableExists(sql, 'threadlog_checkpoints')) {
    await sql.query('DELETE FROM threadlog_checkpoints WHERE name = $1', [name]);
  }
}

/** Keeps every other writer of the projection waiting until the transaction ends. */
export async function lockCheckpoint(sql: Sql, name: string, logIdentity: string): Promise<Checkpoint> {
  await sql.query(
    'INSERT INTO threadlog_checkpoints (name, sequence, log_identity) VALUES ($1, 0, $2) ON CONFLICT DO NOTHING',
    [name, logIdentity],
  );
  const [checkpoint] = (await sql.query<Checkpoint>(`${SELECT} WHERE name = $1 FOR UPDATE`, [name])).rows;
  return checkpoint ?? lockCheckpoint(sql, name, logIdentity);
}

/** The place to go on after. It throws, and records why, if the log is not the one that the tables came from. */
export async function resumePoint(sql: Sql, projection: Projection, log: NatsLog): Promise<Place> {
  const { name, rebuildCommand } = projection;
  await sql.query('BEGIN');
  const checkpoint = await lockCheckpoint(sql, name, '');
  const info = await log.info();
  const isAtStart = checkpoint.cursor === LOG_START;
  const problem = isAtStart ? await strayRows(sql, projection) : await mismatch(checkpoint, info, log);
  const halted = problem
    ? `The projection "${name}" has stopped: ${problem}. Point NATS_URL and THREADLOG_NAMESPACE at the log ` +
      `that these tables came from, or run \`${rebuildCommand}\` to make them match this one.`
    : null;
  await sql.query('UPDATE threadlog_checkpoints SET halted = $2, log_identity = $3 WHERE name = $1', [
    name,
    halted,
    isAtStart ? info.identity : checkpoint.logIdentity,
  ]);
  await sql.query('COMMIT');
  if (halted) await reportIfLogLost(sql, projection, log);
  // Engines wait for this only so long, so a log that is full may refuse it.
  if (projection.witnessesLog) await noteEndChecked(log).catch(() => {});
  if (halted) throw new LogMismatchError(halted);
  return checkpoint;
}

/** If the tables come from this log and have events that it lacks, this has its open turns held. */
export async function reportIfLogLost(sql: Sql, projection: Projection, log: NatsLog): Promise<void> {
  const checkpoint = await readCheckpoint(sql, projection.name);
  if (!checkpoint) return;
  const seemsLost = async () => {
    const info = await log.info();
    return info.identity === checkpoint.logIdentity && (await mismatch(checkpoint, info, log)) !== undefined;
  };
  if (!(await isReallyLost(log, seemsLost))) return;
  await log.losses.report(checkpoint.seenAt ?? 0);
  await projection.afterLogLoss?.(sql, checkpoint);
}

async function strayRows(sql: Sql, { tables }: Projection): Promise<string | undefined> {
  for (const { name } of tables) {
    const { rows } = await sql.query(`SELECT FROM ${escapeIdentifier(name)} LIMIT 1`);
    if (rows.length > 0) return `"${name}" has rows, but its checkpoint is gone`;
  }
  return undefined;
}

/** Says how the log differs from the one that the checkpoint was taken in. Read `info` after the checkpoint. */
export async function mismatch(checkpoint: Checkpoint, info: LogInfo, log: NatsLog) {
  if (checkpoint.cursor === LOG_START) return undefined;
  if (info.identity !== checkpoint.logIdentity) return 'the log was replaced by another';
  const fate = await fateOf(log, checkpoint, info);
  const sequence = sequenceOf(checkpoint.cursor);
  const problems = {
    'past the end': `the log was rewound and is behind the database, ending at ${sequenceOf(info.end)}, before ${sequence}`,
    replaced: `the log was rewound, and has another event at ${sequence}`,
    gone: `event ${sequence} is gone from the log`,
  };
  return fate && problems[fate];
}

function idsOf(entry: LogEntry | undefined): (string | null)[] {
  return entry && 'event' in entry ? [entry.event.id, entry.conversationId] : [null, null];
}

export interface Move {
  name: string;
  from: Place;
  to: LogEntry;
}

/**
 * A compare-and-set, which gives no row if a rebuild or another instance has changed the checkpoint.
 * Its parameters come after `others` that the same statement has.
 */
export function checkpointMove({ name, from, to }: Move, others = 0): { text: string; values: unknown[] } {
  const at = (place: number) => `$${others + place}`;
  return {
    text: `UPDATE threadlog_checkpoints SET sequence = ${at(4)}, event_id = ${at(5)}, conversation_id = ${at(6)},
             seen_at = ${at(7)}
           WHERE name = ${at(1)} AND sequence = ${at(2)} AND generation = ${at(3)} RETURNING name`,
    values: [name, sequenceOf(from.cursor), from.generation, sequenceOf(to.cursor), ...idsOf(to), Date.now()],
  };
}

/** Ends a rebuild. The new generation makes a running projector drop what it remembers. */
export async function replaceCheckpoint(
  sql: Sql,
  name: string,
  to: { cursor: Cursor; logIdentity: string; entry: LogEntry | undefined },
): Promise<void> {
  await sql.query(
    `UPDATE threadlog_checkpoints SET sequence = $2, log_identity = $3, event_id = $4, conversation_id = $5,
       seen_at = $6, generation = generation + 1, halted = NULL WHERE name = $1`,
    [name, sequenceOf(to.cursor), to.logIdentity, ...idsOf(to.entry), Date.now()],
  );
}
