import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { collectDefaultMetrics, register } from 'prom-client';
import { launch, loadEngine } from '@threadlog-apps/embed/launch';
import type { LoadedEngine } from '@threadlog-apps/embed/launch';
import { planOf } from '@threadlog-apps/embed/plan';
import { createLogger } from '@threadlog/service';
import type { Environment } from '@threadlog/service/environment';
import { banner, shownUrl } from '../banner';
import { printResult, say } from '../output';
import { logStrayErrors, shutdownRequested } from '../shutdown';

export function addCommands(program: Command): void {
  program
    .command('up')
    .option('--watch [paths...]', 'reload the config when it, its imports or these paths change')
    .action(({ watch }: { watch?: true | string[] }) => up(process.env, watch === true ? [] : watch));
}

async function loadWatchedEngine(env: Environment, watchedPaths: string[]): Promise<LoadedEngine> {
  const missing = watchedPaths.find((path) => !existsSync(path));
  if (missing) throw new Error(`--watch names ${missing}, which does not exist.`);
  const { ReloadingEngine } = await import('../watching/reloading-engine.js');
  const engine = await ReloadingEngine.load(env, watchedPaths);
  return { isDemo: engine.isDemo, start: (_context, withServers) => engine.start(withServers) };
}

/** The steps of `startThreadlog`, with the handlers, metrics and signals of a process of its own between them. */
async function up(given: Environment, watchedPaths?: string[]): Promise<void> {
  const plan = planOf({ env: given }, { isUp: true });
  logStrayErrors(createLogger('up', plan.env.THREADLOG_LOG_LEVEL), { runsTools: true });
  const engine = await (watchedPaths ? loadWatchedEngine(given, watchedPaths) : loadEngine(plan));
  collectDefaultMetrics();

  let skipDrain = () => {};
  const impatience = new Promise<void>((resolve) => (skipDrain = resolve));
  const stopping = shutdownRequested(skipDrain);
  const { url, provided, stop } = await launch(plan, engine, {
    metrics: register,
    report: say,
    stopping,
    impatience,
  });
  try {
    // A signal came before it had started.
    if (url === undefined) return;
    const running = {
      url,
      token: provided.THREADLOG_TOKEN,
      nats_url: shownUrl(provided.NATS_URL, 'NATS_URL', given),
      database_url: shownUrl(provided.DATABASE_URL ?? '', 'DATABASE_URL', given),
    };
    const isOwnToken = plan.env.THREADLOG_TOKEN !== undefined;
    await printResult(running, () =>
      banner(running, { isOwnToken, isDemo: engine.isDemo, watches: watchedPaths !== undefined }),
    );
    await stopping;
  } finally {
    await stop();
  }
}
