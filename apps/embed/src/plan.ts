import { mapValues, omitBy } from 'es-toolkit/object';
import { isUndefined } from 'es-toolkit/predicate';
import { z } from 'zod';
import { engineService } from '@threadlog-apps/engine';
import { gatewayService } from '@threadlog-apps/gateway';
import { projectorService } from '@threadlog-apps/history-projector';
import { checkSettings } from '@threadlog/service';
import { definedVariables } from '@threadlog/service/environment';
import type { Environment } from '@threadlog/service/environment';
import { checkOptions } from './options';
import type { AppLogger, ServiceName, ThreadlogOptions } from './types';

const SERVICES = { projector: projectorService, engine: engineService, gateway: gatewayService };
const NAMES = Object.keys(SERVICES) as ServiceName[];

const isLogger = (given: unknown) =>
  ['warn', 'error'].every(
    (level) => typeof (given as Record<string, unknown> | null)?.[level] === 'function',
  );

const shape = z.strictObject({
  config: z.unknown().optional(),
  natsUrl: z.string().optional(),
  databaseUrl: z.string().optional(),
  namespace: z.string().optional(),
  services: z.array(z.enum(NAMES)).min(1).optional(),
  port: z.int().min(0).max(65_535).optional(),
  host: z.string().optional(),
  env: z
    .object({})
    .catchall(z.union([z.string(), z.number(), z.boolean(), z.undefined()]))
    .optional(),
  logger: z.custom(isLogger, 'expected an object with the functions warn and error').optional(),
});

/** What is to be started. */
export interface Plan {
  config: ThreadlogOptions['config'];
  services: readonly ServiceName[];
  /** The settings that are given, by option or by variable. None is empty. */
  env: Environment;
  /** The service that gets the port, if one was asked for. */
  listener?: ServiceName;
  needsDatabase: boolean;
  /** For local servers, a token that lasts, and the addresses that the `threadlog` command looks for. */
  usesDataDir: boolean;
  logger?: AppLogger;
}

/** It names all that is wrong with the settings, before any server starts. `up` always has a port and a data folder. */
export function planOf(options: ThreadlogOptions, { isUp = false } = {}): Plan {
  checkOptions(shape, options, 'startThreadlog');
  const { config, logger, services = NAMES } = options;
  const env = environmentOf(options);
  const needsDatabase = services.some((name) => name !== 'engine');
  const usesDataDir = isUp || !env.NATS_URL || (needsDatabase && !env.DATABASE_URL);
  const wantsPort = isUp || options.port !== undefined;
  const listener = wantsPort ? NAMES.findLast((name) => services.includes(name)) : undefined;

  const getsToken = usesDataDir || listener !== 'gateway';
  const standIns = {
    NATS_URL: 'nats://local',
    DATABASE_URL: 'postgres://local',
    THREADLOG_TOKEN: getsToken ? 'local' : undefined,
  };
  checkSettings(
    services.map((name) => SERVICES[name].Settings),
    { ...standIns, ...env },
  );
  return { config, services, env, listener, needsDatabase, usesDataDir, logger };
}

function environmentOf({ config, natsUrl, databaseUrl, namespace, port, host, env }: ThreadlogOptions) {
  const named = {
    NATS_URL: natsUrl,
    DATABASE_URL: databaseUrl,
    THREADLOG_NAMESPACE: namespace,
    PORT: port,
    HOST: host,
  };
  const merged: ThreadlogOptions['env'] = {
    ...process.env,
    // These are where the app itself listens.
    PORT: undefined,
    HOST: undefined,
    ...env,
    ...omitBy(named, isUndefined),
    ...(config !== undefined && { THREADLOG_CONFIG: undefined }),
  };
  return definedVariables(mapValues(merged, (value) => value?.toString()));
}
