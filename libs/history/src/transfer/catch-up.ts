import { setTimeout as sleep } from 'node:timers/promises';
import { hasReached, isAfter, LOG_START } from '@threadlog/log';
import type { Cursor } from '@threadlog/log';
import { HISTORY } from '../index';
import { countInstances, readCheckpoint } from '@threadlog/projection';
import type { Sql } from '@threadlog/projection';
import type { RefusedRecord } from './incoming';

/** Waits for history to reach `cursor`. If it will not, this says why. */
export async function awaitProjector(
  tables: Sql,
  cursor: Cursor,
  stallMs = 60_000,
): Promise<string | undefined> {
  let moved = { to: LOG_START, at: performance.now() };
  for (; ; await sleep(25)) {
    const checkpoint = await readCheckpoint(tables, HISTORY);
    const reached = checkpoint?.cursor ?? LOG_START;
    if (checkpoint?.halted) return checkpoint.halted;
    if (hasReached(reached, cursor)) return undefined;
    const { active, standby } = await countInstances(tables, HISTORY);
    if (active + standby === 0) return 'No projector is running; start one.';
    if (isAfter(reached, moved.to)) moved = { to: reached, at: performance.now() };
    if (performance.now() - moved.at > stallMs) return 'The projector has stalled; see `threadlog status`.';
  }
}

/** Those of `ids` whose rows PostgreSQL refused, such as a user's second heartbeat conversation. */
export async function quarantinedAmong(tables: Sql, ids: readonly string[]): Promise<RefusedRecord[]> {
  if (ids.length === 0) return [];
  const { rows } = await tables.query<{ id: string; quarantine: string }>(
    'SELECT conversation_id AS id, quarantine FROM conversation_heads WHERE quarantine IS NOT NULL',
  );
  const reasons = new Map(rows.map(({ id, quarantine }) => [id, quarantine]));
  return ids
    .filter((id) => reasons.has(id))
    .map((id) => ({
      place: `conversation ${id}`,
      problem: `It is in the log, but quarantined. ${reasons.get(id)}`,
    }));
}
