import { Module, NotFoundException } from '@nestjs/common';
import type { DynamicModule, LoggerService, ModuleMetadata } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import type { preParsingHookHandler } from 'fastify';
import { isLogOutage, NatsLog, rideOutOutage, setUpReserve } from '@threadlog/log-nats';
import { SettingError } from '../environment';
import { logText, messageOf } from '@threadlog/log';
import { Readiness } from '../readiness';
import type { Logger } from '../logger';
import type { ServiceSettings, SettingsClass } from '../settings';
import { HealthController } from './health.controller';
import { idleConnectionCloser } from './idle-connections';

export { IS_PUBLIC } from './health.controller';

export const LOGGER = Symbol('logger');

/** What the CLI hands to each service. Services in one process share `readiness`. */
export interface ServiceContext<Settings extends ServiceSettings = ServiceSettings> {
  settings: Settings;
  logger: Logger;
  readiness: Readiness;
  /** False for a service that answers no HTTP of its own. */
  listens: boolean;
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
export async function openLog({ settings, logger, readiness }: ServiceContext): Promise<NatsLog> {
  let hasWarned = false;
  const attempt = () =>
    NatsLog.open(settings.log, (message) => logger.warn(message)).catch((error: unknown) => {
      if (isLogOutage(error) && !hasWarned) logger.warn(`${messageOf(error)} Trying for a minute.`);
      hasWarned = true;
      throw error;
    });
  const log = await rideOutOutage('start', attempt, { patienceMs: START_PATIENCE_MS });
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

function nestLogger(logger: Logger): LoggerService {
  const text = (message: unknown) => (typeof message === 'string' ? message : logText(message));
  return {
    log: (message: unknown) => logger.debug(text(message)),
    warn: (message: unknown) => logger.warn(text(message)),
    error: (message: unknown) => logger.error(text(message)),
  };
}

/** Fastify would read and parse the body first, for anyone. */
const refuseUnknownRoute: preParsingHookHandler = ({ is404, method, url }, _reply, _payload, done) =>
  done(is404 ? new NotFoundException(`Cannot ${method} ${url}`) : null);

@Module({})
class ServiceModule {}

/** A Nest application of a service's parts, with the health routes, the logger and the log. */
export function createApplication(
  { controllers = [], providers = [] }: ModuleMetadata,
  { logger, readiness }: ServiceContext,
  log: NatsLog,
  adapter = new FastifyAdapter(),
): Promise<NestFastifyApplication> {
  const root: DynamicModule = {
    module: ServiceModule,
    controllers: [HealthController, ...controllers],
    providers: [
      ...providers,
      { provide: LOGGER, useValue: logger },
      { provide: Readiness, useValue: readiness },
      { provide: NatsLog, useValue: log },
    ],
  };
  adapter.getInstance().addHook('preParsing', refuseUnknownRoute);
  const options = { logger: nestLogger(logger), abortOnError: false, bodyParser: false };
  return NestFactory.create<NestFastifyApplication>(root, adapter, options);
}

/** Starts the application, and listens if it is to. */
export async function serve(
  app: NestFastifyApplication,
  { settings: { HOST, PORT }, listens, logger }: ServiceContext,
): Promise<RunningService> {
  await app.init();
  const log = app.get(NatsLog);
  const closeIdleDuring = idleConnectionCloser(app.getHttpServer());
  const stop = () => closeIdleDuring(app.close()).then(() => log.close());
  if (!listens) return { stop };
  await app.listen(PORT, HOST).catch(async (error: unknown) => {
    await app.close();
    throw new SettingError(
      `Cannot listen on ${HOST}:${PORT} (${messageOf(error)}). Set HOST and PORT to a free address.`,
    );
  });
  const url = await app.getUrl();
  logger.info({ url }, 'Listening');
  return { url, stop };
}
