import type { Command } from 'commander';
import { collectDefaultMetrics } from 'prom-client';
import type { RunningService, ServiceContext } from '@threadlog/host';
import { address, createLogger, Readiness } from '@threadlog/service';
import { keepHeapSmall } from '../heap';
import { logStrayErrors, shutdownRequested } from '../shutdown';

export const GATEWAY_PORT = 3000;

interface Service {
  name: string;
  port: number;
  load: () => Promise<{ default: { start: (context: ServiceContext) => Promise<RunningService> } }>;
}

const SERVICES: Service[] = [
  { name: 'engine', port: 3001, load: () => import('../services/engine.js') },
  { name: 'projector', port: 3002, load: () => import('../services/projector.js') },
  { name: 'gateway', port: GATEWAY_PORT, load: () => import('../services/gateway.js') },
];

export function addServices(program: Command): void {
  for (const { name, port, load } of SERVICES) {
    program.command(name).action(async () => {
      const { start } = (await load()).default;
      const { env } = process;
      const logger = createLogger(env, name);
      logStrayErrors(logger, { runsTools: name === 'engine' });
      collectDefaultMetrics();
      keepHeapSmall();
      const starting = start({ env, logger, readiness: new Readiness(), address: address(env, port) });
      const stopping = shutdownRequested();
      const service = await Promise.race([starting, stopping]);
      await stopping;
      await service?.stop();
    });
  }
}
