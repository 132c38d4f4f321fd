import { isTombstone } from '@threadlog/event-log';
import type { EventLog, LogEntry, LogInfo } from '@threadlog/event-log';
import { tableExists } from './database';
import type { Sql } from './projection';

export interface Checkpoint {
  sequence: number;
  logIdentity: string;
  /** Null at the start, and where the last entry was not a readable event. */
  eventId: string | null;
  conversationId: string | null;
  /** Why the projection has stopped, if it has. */
  halted: string | null;
}

/** The tables hold rows of events that the log does not have. */
export class LogMismatchError extends Error {
  override name = 'LogMismatchError';
}

export async function createCheckpointTable(sql: Sql): Promise<void> {
  await sql.query(`
    SELECT pg_advisory_xact_lock(hashtext('threadlog_checkpoints'));
    CREATE TABLE IF NOT EXISTS threadlog_checkpoints (
      name text PRIMARY KEY,
      sequence bigint NOT NULL,
      log_identity text NOT NULL,
      event_id text,
      conversation_id text,
      halted text
    )`);
}

export async function readCheckpoint(sql: Sql, name: string): Promise<Checkpoint | undefined> {
  if (!(await tableExists(sql, 'threadlog_checkpoints'))) return undefined;
  const { rows } = await sql.query<Checkpoint>(
    `SELECT sequence::float8, log_identity AS "logIdentity", event_id AS "eventId",
            conversation_id AS "conversationId", halted
     FROM threadlog_checkpoints WHERE name = $1`,
    [name],
  );
  return rows[0];
}

/** The sequence to go on after. It throws, and records why, if the log is not the one that the tables came from. */
export async function resumePoint(sql: Sql, name: string, log: EventLog): Promise<number> {
  const info = await log.info();
  const checkpoint = await readCheckpoint(sql, name);
  if (!checkpoint || checkpoint.sequence === 0) {
    await sql.query(
      `INSERT INTO threadlog_checkpoints (name, sequence, log_identity) VALUES ($1, 0, $2)
       ON CONFLICT (name) DO UPDATE SET log_identity = $2 WHERE threadlog_checkpoints.sequence = 0`,
      [name, info.identity],
    );
    return 0;
  }
  const problem = await mismatch(checkpoint, info, log);
  const halted = problem
    ? `The projection "${name}" has stopped: ${problem}. Point NATS_URL and THREADLOG_NAMESPACE at the log ` +
      'that these tables came from, or DATABASE_URL at an empty database, which fills from this log.'
    : null;
  if (halted !== checkpoint.halted)
    await sql.query('UPDATE threadlog_checkpoints SET halted = $2 WHERE name = $1', [name, halted]);
  if (halted) throw new LogMismatchError(halted);
  return checkpoint.sequence;
}

async function mismatch(checkpoint: Checkpoint, info: LogInfo, log: EventLog): Promise<string | undefined> {
  const { sequence, eventId, conversationId } = checkpoint;
  if (info.identity !== checkpoint.logIdentity) return 'the log was replaced by another';
  if (info.lastSequence < sequence) {
    return `the log was rewound and is behind the database, ending at ${info.lastSequence}, before ${sequence}`;
  }
  if (eventId === null || conversationId === null) return undefined;
  const entry = await log.entryAt(sequence);
  if (entry) {
    const isSame = 'event' in entry && entry.event.id === eventId;
    return isSame ? undefined : `the log was rewound, and has another event at ${sequence}`;
  }
  const head = await log.head(conversationId);
  return head && isTombstone(head) ? undefined : `event ${sequence} is gone from the log`;
}

/** Compare and set: it throws if another instance has moved the checkpoint. */
export async function moveCheckpoint(
  sql: Sql,
  name: string,
  from: number,
  batch: readonly LogEntry[],
): Promise<number> {
  const to = batch.at(-1);
  if (!to) return from;
  const { rows } = await sql.query(
    {
      name: 'move checkpoint',
      text: `UPDATE threadlog_checkpoints SET sequence = $3, event_id = $4, conversation_id = $5
             WHERE name = $1 AND sequence = $2 RETURNING name`,
    },
    [name, from, to.sequence, 'event' in to ? to.event.id : null, 'event' in to ? to.conversationId : null],
  );
  if (rows.length === 0)
    throw new Error(`The checkpoint of "${name}" was moved by another; going on from there.`);
  return to.sequence;
}
