import { setTimeout as sleep } from 'node:timers/promises';
import { finishErasures, isTombstone, noteErasure } from '@threadlog/event-log';
import type { EventLog } from '@threadlog/event-log';
import { HistoryProjection } from '@threadlog/history';
import type { BatchWriter } from '@threadlog/projection';
import { keepRunning } from '@threadlog/service';
import type { Logger } from '@threadlog/service';

const SWEEP_EVERY_MS = 3000;

/** Until aborted, finishes the erasures that whoever began them did not. */
export function sweepErasures(log: EventLog, logger: Logger, signal: AbortSignal): Promise<void> {
  return keepRunning(logger, signal, () =>
    finishErasures(log).finally(() => sleep(SWEEP_EVERY_MS, null, { signal })),
  );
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
