import { randomBytes } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { Registry } from 'prom-client';
import { announceRun, localToken, prepareDataDir } from '@threadlog-apps/cli/data-folder';
import { dataDir } from '@threadlog-apps/cli/local-run';
import { provideServers, waitUntil } from '@threadlog-apps/cli/local-servers';
import { engineService, startEngine } from '@threadlog-apps/engine';
import { agentsOf, loadAgents, loadAgentsFrom } from '@threadlog-apps/engine/load-agents';
import { gatewayService } from '@threadlog-apps/gateway';
import type { Connect } from '@threadlog-apps/gateway';
import { projectorService } from '@threadlog-apps/history-projector';
import type { Agents } from '@threadlog/runtime';
import { DEFAULT_NAMESPACE, Readiness, readSettings } from '@threadlog/service';
import type { ServiceSettings } from '@threadlog/service';
import type { Environment } from '@threadlog/service/environment';
import { stoppable } from '@threadlog/service/host';
import type { RunningService, Service, ServiceContext, Teardown } from '@threadlog/service/host';
import { claimDatabase } from './database-claims';
import { loggerOf } from './logging';
import type { Plan } from './plan';

const READY_WAIT_MS = 10_000;
/** PostgreSQL's limit. */
const LONGEST_DATABASE_NAME = 63;

/** Its config is loaded before any server starts, so that a mistake in it shows at once. */
export interface LoadedEngine {
  isDemo: boolean;
  start: (context: ServiceContext, env: Environment) => Promise<RunningService>;
}

/** What `threadlog up` has, and an app does not, since the process is its own. */
export interface OwnProcess {
  metrics: Registry;
  report: (message: string) => void;
  /** It resolves to give up a start that is under way. */
  stopping: Promise<void>;
  /** It resolves to stop the servers without waiting for the services. */
  impatience: Promise<void>;
}

/** The settings that a start works out. */
type Provided = Record<'NATS_URL' | 'THREADLOG_TOKEN', string> & Environment;

export interface Launched extends RunningService {
  provided: Provided;
  connect?: Connect;
}

export async function loadEngine(plan: Plan): Promise<LoadedEngine> {
  const agents = await agentsIn(plan);
  return { isDemo: agents.isDemo, start: (context) => startEngine(context, agents) };
}

function agentsIn({ config, env }: Plan): Promise<Agents> {
  if (config === undefined) return loadAgents(env);
  if (config instanceof URL) return loadAgentsFrom(fileURLToPath(config), 'config', env);
  return typeof config === 'string' ? loadAgentsFrom(config, 'config', env) : agentsOf(config, env);
}

/** Starts the servers that are missing, and then the services. */
export function launch(plan: Plan, engine: LoadedEngine | undefined, own?: OwnProcess): Promise<Launched> {
  return stoppable(async (teardown) => {
    const provided = await provideSettings(plan, teardown, own);
    const starting = startServices(plan, provided, engine, teardown, own);
    return { provided, ...(await (own ? Promise.race([starting, own.stopping]) : starting)) };
  });
}

async function provideSettings(plan: Plan, teardown: Teardown, own?: OwnProcess): Promise<Provided> {
  const { env, usesDataDir, needsDatabase } = plan;
  const namespace = env.THREADLOG_NAMESPACE ?? DEFAULT_NAMESPACE;
  if (usesDataDir) prepareDataDir(env);
  const servers = await provideServers({
    dataDir: dataDir(env),
    env,
    report: own?.report ?? ((message) => loggerOf('servers', plan).info(message)),
    database: needsDatabase && (own ? undefined : databaseOf(namespace)),
  });
  teardown.add(servers.stop);
  if (needsDatabase && servers.databaseUrl) teardown.add(claimDatabase(servers.databaseUrl, namespace));
  return {
    NATS_URL: servers.natsUrl,
    DATABASE_URL: servers.databaseUrl,
    THREADLOG_NAMESPACE: env.THREADLOG_NAMESPACE,
    // Where nobody could be told the token, it is one that nobody knows.
    THREADLOG_TOKEN: env.THREADLOG_TOKEN ?? (usesDataDir ? localToken(env) : randomBytes(24).toString('hex')),
  };
}

/** Two namespaces in one process share the local servers, and cannot share tables. */
function databaseOf(namespace: string): string | undefined {
  return namespace === DEFAULT_NAMESPACE
    ? undefined
    : `threadlog_${namespace}`.slice(0, LONGEST_DATABASE_NAME);
}

async function startServices(
  plan: Plan,
  provided: Provided,
  engine: LoadedEngine | undefined,
  teardown: Teardown,
  own?: OwnProcess,
): Promise<Pick<Launched, 'url' | 'connect'>> {
  const env = { ...plan.env, ...provided };
  const readiness = new Readiness();
  const metrics = own?.metrics ?? new Registry();
  let url: string | undefined;

  async function start<Settings extends ServiceSettings, Running extends RunningService>(
    { name, Settings }: Service<Settings>,
    starter: (context: ServiceContext<Settings>) => Promise<Running>,
  ): Promise<Running> {
    const running = await starter({
      settings: readSettings(Settings, env),
      logger: loggerOf(name, plan),
      readiness,
      metrics,
      listens: name === plan.listener,
      ownsProcess: own !== undefined,
    });
    teardown.add(() => (own ? Promise.race([running.stop(), own.impatience]) : running.stop()));
    url ??= running.url;
    return running;
  }

  if (plan.services.includes('projector'))
    await start(projectorService, (context) => projectorService.start(context));
  if (engine) await start(engineService, (context) => engine.start(context, env));
  const gateway = plan.services.includes('gateway')
    ? await start(gatewayService, gatewayService.start)
    : undefined;
  if (plan.usesDataDir) teardown.add(announceRun(plan.env, { ...provided, THREADLOG_URL: gateway?.url }));
  // So that the first request works. A server that stays away is reported in the log instead.
  await waitUntil(async () => (await readiness.report()).ready, READY_WAIT_MS);
  return { url, connect: gateway?.connect };
}
