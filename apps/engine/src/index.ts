import { createEngine } from '@threadlog/runtime';
import type { Agents } from '@threadlog/runtime';
import { openLog, stoppable, withHealthRoutes } from '@threadlog/service/host';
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

/** It closes the agents when it stops. */
export function startEngine(context: ServiceContext, agents: Agents): Promise<RunningService> {
  const { logger, readiness, ownsProcess, settings } = context;
  if (agents.isDemo) logger.info('No config module was found, so the offline demo agent runs.');
  if (agents.rules.autoApprove) logger.warn('autoApprove is set, so no call waits for approval.');
  return stoppable(async (teardown) => {
    const log = await openLog(context, teardown);
    const engine = createEngine({
      agents,
      log,
      bus: log.bus,
      metrics: prometheusMetrics(context.metrics),
      logger,
      personLimits: settings.personLimits,
    });
    readiness.require('engine', () => {
      if (engine.isStopping) throw new Error('shutting down');
    });
    return withHealthRoutes(context, log, teardown, () => {
      teardown.add(() => agents.close());
      agents.startMcpServers((message) => logger.warn(message));
      if (ownsProcess) {
        const reportStrayError = (thrown: unknown) => engine.reportStrayError(thrown);
        process.on('uncaughtException', reportStrayError);
        teardown.add(() => process.off('uncaughtException', reportStrayError));
      }
      teardown.add(async () => {
        const droppedResults = await engine.stop();
        if (droppedResults > 0 && ownsProcess) process.exitCode = 1;
      });
      return engine.start();
    });
  });
}
