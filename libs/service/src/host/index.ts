import { Module, NotFoundException } from '@nestjs/common';
import type { DynamicModule, LoggerService, ModuleMetadata } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import type { preParsingHookHandler } from 'fastify';
import { Registry } from 'prom-client';
import { isLogOutage, NatsLog, rideOutOutage, setUpReserve } from '@threadlog/log-nats';
import { SettingError } from '../environment';
import { messageOf } from '@threadlog/log';
import { Readiness } from '../readiness';
import type { Logger } from '../logger';
import type { ServiceSettings, SettingsClass } from '../settings';
import { HealthController } from './health.controller';
import { idleConnectionCloser } from './idle-connections';
import { asNestLogger, withoutStartUpLines } from './nest-logs';
import type { Teardown } from './teardown';

export { IS_PUBLIC } from './health.controller';
export { stoppable } from './teardown';
export type { Teardown };

export const LOGGER = Symbol('logger');

/** What a service is given. Services that are started together share `readiness` and `metrics`. */
export interface ServiceContext<Settings extends ServiceSettings = ServiceSettings> {
  settings: Settings;
  logger: Logger;
  readiness: Readiness;
  metrics: Registry;
  /** False for a service that has no port. */
  listens: boolean;
  /** False inside a user's app, whose handlers, exit code and Nest logger are not ours to set. */
  ownsProcess: boolean;
}

/** What each app gives the CLI to run. */
export interface Service<Settings extends ServiceSettings = ServiceSettings> {
  name: string;
  Settings: SettingsClass<Settings>;
  start(context: ServiceContext<Settings>): Promise<RunningService>;
}

export interface RunningService {
  url?: string;
  stop: () => Promise<void>;
}

const START_PATIENCE_MS = 60_000;

/** Waits for NATS, since it may be starting at the same time. */
export async function openLog(
  { settings, logger, readiness }: ServiceContext,
  teardown: Teardown,
): Promise<NatsLog> {
  let hasWarned = false;
  const attempt = () =>
    NatsLog.open(settings.log, (message) => logger.warn(message)).catch((error: unknown) => {
      if (isLogOutage(error) && !hasWarned) logger.warn(`${messageOf(error)} Trying for a minute.`);
      hasWarned = true;
      throw error;
    });
  const log = await rideOutOutage('start', attempt, { patienceMs: START_PATIENCE_MS });
  teardown.add(() => log.close());
  await rideOutOutage('set room aside for erasure', () => setUpReserve(log));
  await log.losses.start();
  readiness.require('nats', async () => {
    if (!log.isConnected) throw new Error('not connected');
    const problem = await log.whyFull();
    if (problem) throw new Error(problem);
    await log.info();
    log.losses.assertChecked();
  });
  return log;
}

/** Fastify would read and parse the body first, for anyone. */
const refuseUnknownRoute: preParsingHookHandler = ({ is404, method, url }, _reply, _payload, done) =>
  done(is404 ? new NotFoundException(`Cannot ${method} ${url}`) : null);

@Module({})
class ServiceModule {}

export interface ApplicationParts extends ModuleMetadata {
  adapter?: FastifyAdapter;
  /** Runs before the routes are added. */
  configure?: (app: NestFastifyApplication) => Promise<void>;
}

/** Starts a Nest application of a service's parts, with the health routes, the logger and the log. */
export function startApplication(
  { controllers = [], providers = [], adapter = new FastifyAdapter(), configure }: ApplicationParts,
  { logger, readiness, metrics, ownsProcess }: ServiceContext,
  log: NatsLog,
  teardown: Teardown,
): Promise<NestFastifyApplication> {
  const root: DynamicModule = {
    module: ServiceModule,
    controllers: [HealthController, ...controllers],
    providers: [
      ...providers,
      { provide: LOGGER, useValue: logger },
      { provide: Readiness, useValue: readiness },
      { provide: Registry, useValue: metrics },
      { provide: NatsLog, useValue: log },
    ],
  };
  adapter.getInstance().addHook('preParsing', refuseUnknownRoute);
  const start = async (nestLogger?: LoggerService) => {
    const options = { logger: nestLogger, abortOnError: false, bodyParser: false };
    const app = await NestFactory.create<NestFastifyApplication>(root, adapter, options);
    const closeIdleDuring = idleConnectionCloser(adapter.getInstance().server);
    teardown.add(() => closeIdleDuring(app.close()));
    await configure?.(app);
    await app.init();
    await adapter.getInstance().ready();
    return app;
  };
  return ownsProcess ? start(asNestLogger(logger)) : withoutStartUpLines(start);
}

/** Gives the application's URL, or nothing for a service that has no port. */
export async function listen(
  app: NestFastifyApplication,
  { settings: { HOST, PORT }, listens, logger }: ServiceContext,
): Promise<string | undefined> {
  if (!listens) return undefined;
  await app.listen(PORT, HOST).catch((error: unknown) => {
    throw new SettingError(
      `Cannot listen on ${HOST}:${PORT} (${messageOf(error)}). Set HOST and PORT to a free address.`,
    );
  });
  const url = await app.getUrl();
  logger.info({ url }, 'Listening');
  return url;
}

/** For a service whose only routes are those of health. They come once `begin` is done, and last while its work stops. */
export async function withHealthRoutes(
  context: ServiceContext,
  log: NatsLog,
  teardown: Teardown,
  begin: () => Promise<void> | void,
): Promise<{ url?: string }> {
  const app = context.listens ? await startApplication({}, context, log, teardown) : undefined;
  await begin();
  return { url: app && (await listen(app, context)) };
}
