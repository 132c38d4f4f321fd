import { setTimeout as sleep } from 'node:timers/promises';
import { keepRunning } from '@threadlog/log';
import { connectDatabase } from '@threadlog/projection';
import type { Sql } from '@threadlog/projection';
import type { Logger } from '@threadlog/service';

const REST_MS = 1000;
/** An erasure or a new title waits for the statement that has its row, so each statement is short. */
const AT_ONCE = { texts: 200, bytes: 32 * 1024 };

/** A mark that a crash loses is made again, so no commit waits for the disk. */
const SETTINGS = `SET synchronous_commit = off; SET jit = off;
  SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off`;

/** It passes over rows that the projector or a rebuild has locked, and so cannot deadlock with either. */
const INDEX_SOME = `
  WITH waiting AS (
    SELECT conversation_id, id, sum(octet_length(words)) OVER (ROWS UNBOUNDED PRECEDING) - octet_length(words) AS bytes_before
    FROM (SELECT * FROM search_texts WHERE NOT is_indexed ORDER BY owner_key LIMIT ${AT_ONCE.texts}) texts),
  taken AS (
    SELECT conversation_id, id FROM waiting JOIN search_texts t USING (conversation_id, id)
    WHERE bytes_before < ${AT_ONCE.bytes} FOR UPDATE OF t SKIP LOCKED),
  marked AS (
    UPDATE search_texts t SET is_indexed = true FROM taken
    WHERE t.conversation_id = taken.conversation_id AND t.id = taken.id RETURNING 1)
  SELECT count(*) > 0 AND ((SELECT count(*) FROM waiting) > count(*) OR count(*) = ${AT_ONCE.texts}) AS has_more
  FROM marked`;

/** Until aborted, puts new texts into the indexes of words, which costs far more than storing them did. */
export function keepSearchIndexed(databaseUrl: string, logger: Logger, signal: AbortSignal): Promise<void> {
  return keepRunning(logger, signal, async () => {
    await sleep(REST_MS, null, { signal });
    const client = await connectDatabase(databaseUrl, 'threadlog search index');
    await indexUntilAborted(client, signal).finally(() => client.end());
  });
}

async function indexUntilAborted(sql: Sql, signal: AbortSignal): Promise<void> {
  await sql.query(SETTINGS);
  while (!signal.aborted) {
    const { rows } = await sql.query<{ has_more: boolean }>(INDEX_SOME);
    if (!rows[0]?.has_more) await sleep(REST_MS, null, { signal });
  }
}
