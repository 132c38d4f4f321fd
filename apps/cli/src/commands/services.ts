import type { Command } from 'commander';
import { collectDefaultMetrics } from 'prom-client';
import type { RunningService, ServiceContext } from '@threadlog/host';
import { address, createLogger, Readiness } from '@threadlog/service';
import type { Environment } from '@threadlog/service';
import { keepHeapSmall } from '../heap';
import { useLightBind } from '../light-bind';
import { logStrayErrors, shutdownRequested } from '../shutdown';

export const GATEWAY_PORT = 3000;

type Start = (context: ServiceContext) => Promise<RunningService>;

const SERVICES: { name: string; port: number; load: () => Promise<{ start: Start }> }[] = [
  { name: 'engine', port: 3001, load: () => import('../services/engine.js') },
  { name: 'projector', port: 3002, load: () => import('../services/projector.js') },
  { name: 'gateway', port: GATEWAY_PORT, load: () => import('../services/gateway.js') },
];

export function addCommands(program: Command): void {
  for (const { name, port, load } of SERVICES)
    program.command(name).action(async () => runService(name, port, (await load()).start, process.env));
}

/** Runs one service until it is asked to shut down. */
export async function runService(name: string, port: number, start: Start, env: Environment): Promise<void> {
  const logger = createLogger(env, name);
  logStrayErrors(logger, { runsTools: name === 'engine' });
  collectDefaultMetrics();
  keepHeapSmall(name === 'projector' ? name : 'service');
  if (name === 'gateway') useLightBind();
  const stopping = shutdownRequested();
  const starting = start({ env, logger, readiness: new Readiness(), address: address(env, port) });
  const service = await Promise.race([starting, stopping]);
  await stopping;
  await service?.stop();
}
