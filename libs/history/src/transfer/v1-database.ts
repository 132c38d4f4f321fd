import { DatabaseError } from 'pg';
import type { Client } from 'pg';
import { openClient, standardise } from '@threadlog/projection';
import { messageOf } from '@threadlog/log';
import type { Incoming, RefusedRecord } from './incoming';
import { fromV1, v1Place } from './v1-drafts';
import type { V1Conversation, V1Message } from './v1-drafts';

const CONNECT_TIMEOUT_MS = 10_000;
const UNDEFINED_TABLE_OR_COLUMN = ['42P01', '42703'];

/** In one message, so that the transaction is never idle under the database's own limit. */
const BEGIN =
  'BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = 0';

/** As text, since a Date would lose the microseconds. Null for a time that RFC 3339 cannot spell. */
const exactTime = (column: string) => `
  CASE WHEN ${column} >= '0001-01-01Z' AND ${column} < '10000-01-01Z'
  THEN to_char(${column} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"') END AS ${column}`;

// Early versions of v1 have no source_channel column.
const CONVERSATIONS = `
  SELECT id, user_id, channel, thread_id, ${exactTime('started_at')}, ${exactTime('last_activity')}, metadata,
         to_jsonb(c) ->> 'source_channel' AS source_channel
  FROM conversations c ORDER BY c.started_at, id`;

const MESSAGES = `
  SELECT id, role, content, ${exactTime('created_at')}
  FROM conversation_messages m WHERE conversation_id = $1 ORDER BY m.created_at, ctid`;

/** One read-only snapshot of a v1 database, which may stay in use meanwhile. */
export class V1Database {
  private constructor(
    private readonly client: Client,
    readonly conversationCount: number,
  ) {}

  static async open(url: string): Promise<V1Database> {
    const options = { application_name: 'threadlog import', connectionTimeoutMillis: CONNECT_TIMEOUT_MS };
    const { client } = await openClient(url, options).catch((error: unknown) => {
      throw unreadable(error);
    });
    try {
      await client.query(BEGIN);
      // Only for the transaction, since v1's pooler may share the session with others.
      await standardise(client, 'transaction');
      await client.query(`DECLARE v1 NO SCROLL CURSOR FOR ${CONVERSATIONS}`);
      const { rows } = await client.query<{ count: string }>('SELECT count(*) FROM conversations');
      return new V1Database(client, Number(rows[0]?.count));
    } catch (error) {
      await client.end();
      throw unreadable(error);
    }
  }

  /** Oldest first, with one conversation's rows in memory at a time. */
  async *conversations(): AsyncGenerator<Incoming | RefusedRecord> {
    try {
      for (;;) {
        const { rows } = await this.client.query<V1Conversation>('FETCH 100 FROM v1');
        if (rows.length === 0) return;
        for (const conversation of rows) yield await this.withRows(conversation);
      }
    } catch (error) {
      throw unreadable(error);
    }
  }

  close(): Promise<void> {
    return this.client.end();
  }

  private async withRows(conversation: V1Conversation): Promise<Incoming | RefusedRecord> {
    const { id, user_id, channel, started_at, last_activity } = conversation;
    const { rows } = await this.client.query<V1Message>(MESSAGES, [id]);
    const required = [{ user_id, channel, started_at, last_activity }, ...rows];
    if (required.every((row) => Object.values(row).every((value) => typeof value === 'string'))) {
      return fromV1(conversation, rows);
    }
    const problem = 'It has a null, or a time outside the years 1 to 9999. Correct that, and import again.';
    return { place: v1Place(id), problem };
  }
}

function unreadable(cause: unknown): Error {
  const isOtherSchema =
    cause instanceof DatabaseError && UNDEFINED_TABLE_OR_COLUMN.includes(cause.code ?? '');
  const remedy = isOtherSchema
    ? 'Give --from-v1 the database that holds conversations and conversation_messages.'
    : 'Check the URL of --from-v1 and its server.';
  return new Error(`Cannot read the v1 database (${messageOf(cause)}). ${remedy}`, { cause });
}
