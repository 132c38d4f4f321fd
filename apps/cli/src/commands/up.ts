import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { collectDefaultMetrics } from 'prom-client';
import { loadAgents, startEngine } from '@threadlog-apps/engine';
import { adminToken, startGateway } from '@threadlog-apps/gateway';
import { startProjector } from '@threadlog-apps/history-projector';
import { provideServers } from '@threadlog/local-servers';
import { address, createLogger, Readiness, setting } from '@threadlog/service';
import type { Environment } from '@threadlog/service';
import { keepHeapSmall } from '../heap';
import { announceRun, dataDir, localToken } from '../local-run';
import { printResult, say } from '../output';
import { logStrayErrors, shutdownRequested } from '../shutdown';
import { GATEWAY_PORT } from './services';

const READY_WAIT_MS = 10_000;

export function addCommands(program: Command): void {
  program.command('up').action(() => up(process.env));
}

async function up(given: Environment): Promise<void> {
  const gatewayAddress = address(given, GATEWAY_PORT);
  const isOwnToken = setting(given, 'THREADLOG_TOKEN') !== undefined;
  const token = isOwnToken ? adminToken(given) : localToken(given);
  logStrayErrors(createLogger(given, 'up'), { runsTools: true });
  const agents = await loadAgents(given);
  collectDefaultMetrics();
  keepHeapSmall();

  let skipDrain = () => {};
  const impatience = new Promise<void>((resolve) => (skipDrain = resolve));
  const stopping = shutdownRequested(skipDrain);
  const servers = await provideServers({ dataDir: dataDir(given), env: given, report: say });
  const stops: (() => Promise<void> | void)[] = [];
  try {
    const settings = {
      NATS_URL: servers.natsUrl,
      DATABASE_URL: servers.databaseUrl,
      THREADLOG_TOKEN: token,
      THREADLOG_NAMESPACE: given.THREADLOG_NAMESPACE,
    };
    const readiness = new Readiness();
    const context = (service: string) => ({
      env: { ...given, ...settings },
      readiness,
      logger: createLogger(given, service, 'warn'),
    });
    const start = async () => {
      stops.push((await startProjector(context('projector'))).stop);
      stops.push((await startEngine(context('engine'), agents)).stop);
      const { url, stop } = await startGateway({ ...context('gateway'), address: gatewayAddress });
      stops.push(stop, announceRun(given, { ...settings, THREADLOG_URL: url }));
      await untilReady(readiness);
      await printResult({ url, token }, () => banner(url, isOwnToken ? undefined : token, agents.isDemo));
    };
    await Promise.race([start(), stopping]);
    await stopping;
  } finally {
    try {
      for (const stop of stops.reverse()) await Promise.race([stop(), impatience]);
    } finally {
      await servers.stop();
    }
  }
}

/** So that the first request after the banner works. A server that stays away is reported in the log instead. */
async function untilReady(readiness: Readiness): Promise<void> {
  const deadline = performance.now() + READY_WAIT_MS;
  while (performance.now() < deadline && !(await readiness.report()).ready) await sleep(50);
}

function banner(url: string | undefined, token: string | undefined, isDemo: boolean): string {
  const demo = [
    '',
    'There is no config module, so the offline demo agent runs. It is no real model, but its tools really run.',
    'Try it from another terminal in this folder:',
    '  npx threadlog send "echo hello"',
    '  npx threadlog send "show me parallel calls, a failure and a gate"',
  ];
  return [
    'Threadlog is running. Ctrl-C stops it.',
    `  Console: ${url}/${token ? `?token=${encodeURIComponent(token)}` : ''}`,
    `  API:     ${url}`,
    `  Token:   ${token ?? '(the value of THREADLOG_TOKEN)'}`,
    ...(isDemo ? demo : []),
  ].join('\n');
}
