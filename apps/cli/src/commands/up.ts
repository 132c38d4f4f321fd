import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { collectDefaultMetrics } from 'prom-client';
import { engineService, startEngine } from '@threadlog-apps/engine';
import { loadAgents } from '@threadlog-apps/engine/load-agents';
import { gatewayService } from '@threadlog-apps/gateway';
import { projectorService } from '@threadlog-apps/history-projector';
import type { RunningService, Service, ServiceContext } from '@threadlog/service/host';
import { provideServers, waitUntil } from '../local-servers';
import { checkSettings, createLogger, Readiness, readSettings } from '@threadlog/service';
import type { ServiceSettings } from '@threadlog/service';
import { definedVariables, setting } from '@threadlog/service/environment';
import type { Environment } from '@threadlog/service/environment';
import { banner, shownUrl } from '../banner';
import { announceRun, localToken, prepareDataDir } from '../data-folder';
import { dataDir } from '../local-run';
import { printResult, say } from '../output';
import { logStrayErrors, shutdownRequested } from '../shutdown';

const READY_WAIT_MS = 10_000;

export function addCommands(program: Command): void {
  program
    .command('up')
    .option('--watch [paths...]', 'reload the config when it, its imports or these paths change')
    .action(({ watch }: { watch?: true | string[] }) => up(process.env, watch === true ? [] : watch));
}

/** Its config is loaded before any server starts, so that a mistake in it shows at once. */
interface LoadedEngine {
  isDemo: boolean;
  start: (context: ServiceContext, env: Environment) => Promise<RunningService>;
}

async function loadEngine(env: Environment, watchedPaths?: string[]): Promise<LoadedEngine> {
  if (!watchedPaths) {
    const agents = await loadAgents(env);
    return { isDemo: agents.isDemo, start: (context) => startEngine(context, agents) };
  }
  const missing = watchedPaths.find((path) => !existsSync(path));
  if (missing) throw new Error(`--watch names ${missing}, which does not exist.`);
  const { ReloadingEngine } = await import('../watching/reloading-engine.js');
  const engine = await ReloadingEngine.load(env, watchedPaths);
  return { isDemo: engine.isDemo, start: (_context, withServers) => engine.start(withServers) };
}

/** Before any server starts. What `up` will provide itself is stood in for. */
function checkServiceSettings(given: Environment): void {
  const provided = { NATS_URL: 'nats://local', DATABASE_URL: 'postgres://local', THREADLOG_TOKEN: 'local' };
  const classes = [projectorService, engineService, gatewayService].map(({ Settings }) => Settings);
  checkSettings(classes, { ...provided, ...definedVariables(given) });
}

async function up(given: Environment, watchedPaths?: string[]): Promise<void> {
  checkServiceSettings(given);
  prepareDataDir(given);
  const ownToken = setting(given, 'THREADLOG_TOKEN');
  const isOwnToken = ownToken !== undefined;
  const token = ownToken ?? localToken(given);
  const level = setting(given, 'THREADLOG_LOG_LEVEL');
  logStrayErrors(createLogger('up', level), { runsTools: true });
  const engine = await loadEngine(given, watchedPaths);
  collectDefaultMetrics();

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
    const env = { ...given, ...settings };
    const contextOf = <Settings extends ServiceSettings>(service: Service<Settings>, listens = false) => ({
      settings: readSettings(service.Settings, env),
      logger: createLogger(service.name, level ?? 'warn'),
      readiness,
      listens,
    });
    const start = async () => {
      stops.push((await projectorService.start(contextOf(projectorService))).stop);
      stops.push((await engine.start(contextOf(engineService), env)).stop);
      const { url, stop } = await gatewayService.start(contextOf(gatewayService, true));
      stops.push(stop, announceRun(given, { ...settings, THREADLOG_URL: url }));
      // So that the first request after the banner works. A server that stays away is reported in the log instead.
      await waitUntil(async () => (await readiness.report()).ready, READY_WAIT_MS);
      const nats_url = shownUrl(servers.natsUrl, 'NATS_URL', given);
      const database_url = shownUrl(servers.databaseUrl, 'DATABASE_URL', given);
      await printResult({ url, token, nats_url, database_url }, (running) =>
        banner(running, { isOwnToken, isDemo: engine.isDemo, watches: watchedPaths !== undefined }),
      );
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
