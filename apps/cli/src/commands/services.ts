import type { Command } from 'commander';
import { collectDefaultMetrics, register } from 'prom-client';
import { createLogger, Readiness, readSettings } from '@threadlog/service';
import type { Environment } from '@threadlog/service/environment';
import type { Service } from '@threadlog/service/host';
import { logStrayErrors, shutdownRequested } from '../shutdown';

/** A process loads only the service that it runs. */
const SERVICES: Record<string, () => Promise<Service>> = {
  engine: async () => (await import('../services/engine.js')).service,
  projector: async () => (await import('../services/projector.js')).service,
  gateway: async () => (await import('../services/gateway.js')).service,
};

export function addCommands(program: Command): void {
  for (const [name, load] of Object.entries(SERVICES))
    program.command(name).action(async () => runService(await load(), process.env));
}

/** Runs one service until it is asked to shut down. */
export async function runService(service: Service, env: Environment): Promise<void> {
  const settings = readSettings(service.Settings, env);
  const logger = createLogger(service.name, settings.THREADLOG_LOG_LEVEL);
  logStrayErrors(logger, { runsTools: service.name === 'engine' });
  collectDefaultMetrics();
  const stopping = shutdownRequested();
  const starting = service.start({
    settings,
    logger,
    readiness: new Readiness(),
    metrics: register,
    listens: true,
    ownsProcess: true,
  });
  const running = await Promise.race([starting, stopping]);
  await stopping;
  await running?.stop();
}
