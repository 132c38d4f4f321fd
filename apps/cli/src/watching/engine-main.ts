// The process that runs the engine for `up --watch`.
import 'reflect-metadata';
import { once } from 'node:events';
import { register } from 'prom-client';
import { EngineSettings, startEngine } from '@threadlog-apps/engine';
import { loadAgents } from '@threadlog-apps/engine/load-agents';
import { messageOf } from '@threadlog/log';
import { createLogger, Readiness, readSettings } from '@threadlog/service';
import { setting } from '@threadlog/service/environment';
import { logStrayErrors, shutdownRequested } from '../shutdown';
import { reportLoadedFiles } from './loaded-files';
import type { Report, StartOrder } from './messages';

/** A parent that has gone cannot be told anything, and that is no error. */
const report = (message: Report) => new Promise((resolve) => process.send?.(message, undefined, {}, resolve));

async function run(): Promise<void> {
  const { env } = process;
  const logger = createLogger('engine', setting(env, 'THREADLOG_LOG_LEVEL') ?? 'warn');
  logStrayErrors(logger, { runsTools: true });
  // The channel also closes if the parent is killed, so no engine is left behind.
  const stopping = Promise.race([shutdownRequested(), once(process, 'disconnect')]).then(() => undefined);
  const start = async () => {
    const ordered = once(process, 'message') as Promise<[StartOrder]>;
    const reportJsonFiles = reportLoadedFiles((file) => void report({ type: 'file', file }));
    const agents = await loadAgents(env).finally(reportJsonFiles);
    await report({ type: 'loaded', isDemo: agents.isDemo });
    const [{ settings }] = await ordered;
    const engine = await startEngine(
      {
        settings: readSettings(EngineSettings, { ...env, ...settings }),
        logger,
        readiness: new Readiness(),
        metrics: register,
        listens: false,
        ownsProcess: true,
      },
      agents,
    );
    await report({ type: 'started' });
    return engine;
  };
  const engine = await Promise.race([start(), stopping]);
  await stopping;
  await engine?.stop();
}

void run()
  .catch((error: unknown) => report({ type: 'failed', error: messageOf(error) }))
  .finally(() => process.exit());
