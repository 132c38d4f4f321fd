import type { Command } from 'commander';
import { collectDefaultMetrics } from 'prom-client';
import { loadAgents, startEngine } from '@threadlog-apps/engine';
import { startGateway } from '@threadlog-apps/gateway';
import { startProjector } from '@threadlog-apps/history-projector';
import { address, createLogger, Readiness } from '@threadlog/service';
import type { RunningService, ServiceContext } from '@threadlog/service';
import { shutdownRequested, surviveStrayRejections } from '../shutdown';

export const GATEWAY_PORT = 3000;

interface Service {
  name: string;
  description: string;
  port: number;
  start: (context: ServiceContext) => Promise<RunningService>;
}

const SERVICES: Service[] = [
  {
    name: 'engine',
    description: 'run agent threads and append their events',
    port: 3001,
    start: async (context) => startEngine(context, await loadAgents(context.env)),
  },
  {
    name: 'projector',
    description: 'build the history tables from the log',
    port: 3002,
    start: startProjector,
  },
  { name: 'gateway', description: 'serve the HTTP API', port: GATEWAY_PORT, start: startGateway },
];

export function addServices(program: Command): void {
  for (const { name, description, port, start } of SERVICES) {
    program
      .command(name)
      .description(description)
      .action(async () => {
        const { env } = process;
        const logger = createLogger(env, name);
        surviveStrayRejections(logger);
        collectDefaultMetrics();
        const starting = start({ env, logger, readiness: new Readiness(), address: address(env, port) });
        const stopping = shutdownRequested();
        const service = await Promise.race([starting, stopping]);
        await stopping;
        await service?.stop();
      });
  }
}
