import { setTimeout as sleep } from 'node:timers/promises';
import { isTombstone, keepRunning } from '@threadlog/log';
import type { Cursor } from '@threadlog/log';
import { eraseAbandonedForks, finishErasures, noteErasure } from '@threadlog/log-nats';
import type { NatsLog } from '@threadlog/log-nats';
import { HistoryProjection } from '@threadlog/history';
import type { BatchWriter } from '@threadlog/projection';
import type { Logger } from '@threadlog/service';

const SWEEP_EVERY_MS = 3000;
/** Far longer than a gateway that is alive waits for one append. */
const FORK_SILENCE_MS = 60_000;

/** Until aborted, finishes the erasures that whoever began them did not. */
export function sweepErasures(log: NatsLog, logger: Logger, signal: AbortSignal): Promise<void> {
  return keepRunning(logger, signal, () =>
    finishErasures(log).finally(() => sleep(SWEEP_EVERY_MS, null, { signal })),
  );
}

/** Until aborted, erases the forks that their gateway did not finish. */
export function sweepForks(log: NatsLog, logger: Logger, signal: AbortSignal): Promise<void> {
  let lastLook = new Map<string, Cursor>();
  return keepRunning(logger, signal, async () => {
    await sleep(FORK_SILENCE_MS, null, { signal });
    lastLook = await eraseAbandonedForks(log, lastLook);
  });
}

/** The projector reads every event anyway, so it sees to it that each tombstone is followed up, whoever wrote it. */
export class LiveHistory extends HistoryProjection {
  override createWriter(): BatchWriter {
    const write = super.createWriter();
    return async (entries, commit, readAhead) => {
      const tombstones = entries.filter(isTombstone);
      await Promise.all(tombstones.map(({ conversationId }) => noteErasure(this.log, conversationId)));
      await write(entries, commit, readAhead);
    };
  }
}
