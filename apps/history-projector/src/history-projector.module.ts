import { Module } from '@nestjs/common';
import type { DynamicModule, OnApplicationBootstrap, OnModuleDestroy, Provider } from '@nestjs/common';
import { Projector } from '@threadlog/projection';
import { Readiness } from '@threadlog/service';

@Module({})
export class HistoryProjectorModule implements OnApplicationBootstrap, OnModuleDestroy {
  constructor(
    private readonly projector: Projector,
    readiness: Readiness,
  ) {
    readiness.require('projector', () => projector.assertWorking());
  }

  static register(projector: Projector, others: Provider[]): DynamicModule {
    return {
      module: HistoryProjectorModule,
      providers: [{ provide: Projector, useValue: projector }, ...others],
    };
  }

  onApplicationBootstrap(): void {
    this.projector.start();
  }

  onModuleDestroy(): Promise<void> {
    return this.projector.stop();
  }
}
