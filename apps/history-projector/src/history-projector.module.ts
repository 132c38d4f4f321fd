import { Module } from '@nestjs/common';
import type { DynamicModule, OnApplicationBootstrap, OnModuleDestroy } from '@nestjs/common';
import { EventLog } from '@threadlog/event-log';
import { HistoryProjection } from '@threadlog/history';
import { Projector } from '@threadlog/projection';
import { LOGGER, Readiness } from '@threadlog/service';
import type { Logger } from '@threadlog/service';

@Module({})
export class HistoryProjectorModule implements OnApplicationBootstrap, OnModuleDestroy {
  constructor(
    private readonly projector: Projector,
    readiness: Readiness,
  ) {
    readiness.require('projector', () => projector.assertWorking());
  }

  static register(databaseUrl: string): DynamicModule {
    const useFactory = (log: EventLog, logger: Logger) =>
      new Projector(new HistoryProjection(log, databaseUrl, logger), log, databaseUrl, logger);
    return {
      module: HistoryProjectorModule,
      providers: [{ provide: Projector, inject: [EventLog, LOGGER], useFactory }],
    };
  }

  onApplicationBootstrap(): void {
    this.projector.start();
  }

  onModuleDestroy(): Promise<void> {
    return this.projector.stop();
  }
}
