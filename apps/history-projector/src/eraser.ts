import { setTimeout as sleep } from 'node:timers/promises';
import { Inject, Injectable } from '@nestjs/common';
import type { OnApplicationBootstrap, OnModuleDestroy } from '@nestjs/common';
import { EventLog, finishErasures, isTombstone, noteErasure } from '@threadlog/event-log';
import { LOGGER } from '@threadlog/host';
import type { Projection } from '@threadlog/projection';
import { keepRunning } from '@threadlog/service';
import type { Logger } from '@threadlog/service';

const SWEEP_EVERY_MS = 3000;

/** Finishes the erasures that whoever began them did not. */
@Injectable()
export class Eraser implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly stopping = new AbortController();

  constructor(
    private readonly log: EventLog,
    @Inject(LOGGER) private readonly logger: Logger,
  ) {}

  onApplicationBootstrap(): void {
    const { signal } = this.stopping;
    void keepRunning(this.logger, signal, async () => {
      await finishErasures(this.log).finally(() => sleep(SWEEP_EVERY_MS, null, { signal }));
    });
  }

  onModuleDestroy(): void {
    this.stopping.abort();
  }
}

/** The projector reads every event anyway, so it sees to it that each tombstone is followed up, whoever wrote it. */
export function notingErasures(projection: Projection, log: EventLog): Projection {
  const { name, tables, rebuildCommand } = projection;
  return {
    name,
    tables,
    rebuildCommand,
    migrate: (sql, purpose) => projection.migrate(sql, purpose),
    createWriter() {
      const write = projection.createWriter();
      return async (entries, sql) => {
        await Promise.all(entries.filter(isTombstone).map((entry) => noteErasure(log, entry.conversationId)));
        await write(entries, sql);
      };
    },
  };
}
