import type { OnApplicationBootstrap, OnModuleDestroy } from '@nestjs/common';
import { createEngine } from '@threadlog/runtime';
import type { Agents, Engine } from '@threadlog/runtime';
import { createApplication, openLog, serve } from '@threadlog/service/host';
import type { RunningService, Service, ServiceContext } from '@threadlog/service/host';
import { loadAgents } from './load-agents';
import { prometheusMetrics } from './metrics';
import { EngineSettings } from './settings';

export { EngineSettings };

export const engineService: Service<EngineSettings> = {
  name: 'engine',
  Settings: EngineSettings,
  start: async (context) => startEngine(context, await loadAgents(process.env)),
};

export async function startEngine(context: ServiceContext, agents: Agents): Promise<RunningService> {
  const { logger, readiness } = context;
  if (agents.isDemo) logger.info('No config module was found, so the offline demo agent runs.');
  if (agents.rules.autoApprove) logger.warn('autoApprove is set, so no call waits for approval.');
  const log = await openLog(context);
  const { personLimits } = context.settings;
  const engine = createEngine({
    agents,
    log,
    bus: log.bus,
    metrics: prometheusMetrics,
    logger,
    personLimits,
  });
  readiness.require('engine', () => {
    if (engine.isStopping) throw new Error('shutting down');
  });
  agents.startMcpServers((message) => logger.warn(message));
  const providers = [{ provide: EngineLifecycle, useValue: new EngineLifecycle(engine, agents) }];
  return serve(await createApplication({ providers }, context, log), context);
}

/** Runs the engine for as long as the Nest application does. */
class EngineLifecycle implements OnApplicationBootstrap, OnModuleDestroy {
  constructor(
    private readonly engine: Engine,
    private readonly agents: Agents,
  ) {}

  private readonly reportStrayError = (thrown: unknown) => this.engine.reportStrayError(thrown);

  onApplicationBootstrap(): Promise<void> {
    process.on('uncaughtException', this.reportStrayError);
    return this.engine.start();
  }

  async onModuleDestroy(): Promise<void> {
    const droppedResults = await this.engine.stop();
    if (droppedResults > 0) process.exitCode = 1;
    process.off('uncaughtException', this.reportStrayError);
    await this.agents.close();
  }
}
