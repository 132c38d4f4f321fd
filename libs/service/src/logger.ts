import { inspect } from 'node:util';
import type { LoggerService } from '@nestjs/common';
import { destination, pino, stdTimeFunctions } from 'pino';
import type { Logger } from 'pino';
import { setting, SettingError } from './settings';
import type { Environment } from './settings';

export type { Logger };

const LEVELS = ['debug', 'info', 'warn', 'error'];

/** JSON lines on stderr. Log ids, never what a user, a model or a tool said. */
export function createLogger(env: Environment, service: string, defaultLevel = 'info'): Logger {
  const level = setting(env, 'THREADLOG_LOG_LEVEL') ?? defaultLevel;
  if (!LEVELS.includes(level)) {
    throw new SettingError(
      `THREADLOG_LOG_LEVEL is ${JSON.stringify(level)}. Use one of ${LEVELS.join(', ')}.`,
    );
  }
  return pino(
    {
      level,
      base: { service },
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    destination({ fd: 2, sync: true }),
  );
}

export function nestLogger(logger: Logger): LoggerService {
  return {
    log: (message: unknown) => logger.debug(messageOf(message)),
    warn: (message: unknown) => logger.warn(messageOf(message)),
    error: (message: unknown) => logger.error(messageOf(message)),
  };
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  if (error instanceof Error) return error.message || error.name;
  return typeof error === 'string' ? error : inspect(error, { breakLength: Infinity });
}
