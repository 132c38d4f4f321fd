import { setTimeout as sleep } from 'node:timers/promises';
import { eraseOld } from '@threadlog/history/erasure';
import type { NatsLog } from '@threadlog/log-nats';
import { HistoryDatabase } from '@threadlog/history';
import { keepRunning } from '@threadlog/log';
import type { Logger } from '@threadlog/service';

const SECOND_MS = 1000;
const HOUR_MS = 3_600_000;

/** Until aborted, erases the conversations that have been inactive for `ageMs`. Several projectors may do so at once. */
export async function applyRetention(
  ageMs: number,
  { log, databaseUrl, logger }: { log: NatsLog; databaseUrl: string; logger: Logger },
  signal: AbortSignal,
): Promise<void> {
  const tables = new HistoryDatabase(databaseUrl);
  await keepRunning(logger, signal, async () => {
    // A new projector may still be making its tables, and a sweep that failed is not tried again at once.
    await sleep(SECOND_MS, null, { signal });
    let count = 0;
    const onProgress = (_done: number, _total: number, erasedId?: string) => {
      if (erasedId) count++;
    };
    await eraseOld({ log, onProgress }, tables, { ageMs }, signal);
    if (count > 0) logger.info(`Conversations erased by THREADLOG_RETENTION: ${count}.`);
    await sleep(Math.min(ageMs / 10, HOUR_MS), null, { signal });
  });
  await tables.close();
}
