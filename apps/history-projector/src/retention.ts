import { setTimeout as sleep } from 'node:timers/promises';
import { eraseOld } from '@threadlog/erasure';
import type { EventLog } from '@threadlog/event-log';
import { HistoryDatabase } from '@threadlog/history';
import { DURATION_RULE, keepRunning, parseDuration, setting, SettingError } from '@threadlog/service';
import type { Environment, Logger } from '@threadlog/service';

const SECOND_MS = 1000;
const HOUR_MS = 3_600_000;

/** Undefined where conversations are kept for ever. */
export function retentionMs(env: Environment): number | undefined {
  const text = setting(env, 'THREADLOG_RETENTION');
  if (text === undefined) return undefined;
  const ageMs = parseDuration(text);
  // To some, 0 means "keep everything", and here it would do the opposite.
  if (ageMs) return ageMs;
  throw new SettingError(
    `THREADLOG_RETENTION is ${JSON.stringify(text)}. Unset it to keep everything, or set it to more than 0, as ${DURATION_RULE}.`,
  );
}

/** Until aborted, erases the conversations that have been inactive for `ageMs`. Several projectors may do so at once. */
export async function applyRetention(
  ageMs: number,
  { log, databaseUrl, logger }: { log: EventLog; databaseUrl: string; logger: Logger },
  signal: AbortSignal,
): Promise<void> {
  const tables = new HistoryDatabase(databaseUrl);
  await keepRunning(logger, signal, async () => {
    // A new projector may still be making its tables, and a sweep that failed is not tried again at once.
    await sleep(SECOND_MS, null, { signal });
    let count = 0;
    const onProgress = (_done: number, _total: number, erasedId?: string) => void (erasedId && count++);
    await eraseOld({ log, onProgress }, tables, { ageMs }, signal);
    if (count > 0) logger.info(`Conversations erased by THREADLOG_RETENTION: ${count}.`);
    await sleep(Math.min(ageMs / 10, HOUR_MS), null, { signal });
  });
  await tables.close();
}
