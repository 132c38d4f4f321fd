import { destination, pino, stdTimeFunctions } from 'pino';
import type { Logger } from 'pino';
import { setting, SettingError } from '@threadlog/settings';
import type { Environment } from '@threadlog/settings';

export type { Logger };

/** For code that only reports trouble, and may run where there is no service. */
export type Warner = Record<
  'warn' | 'error',
  (...entry: [message: string] | [ids: object, message: string]) => void
>;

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

/** For a failure that is met again and again: the same message is logged once a minute. */
export function sparingWarnings(logger: Warner): (message: string) => void {
  let last = { message: '', at: 0 };
  return (message) => {
    if (message === last.message && performance.now() - last.at < 60_000) return;
    last = { message, at: performance.now() };
    logger.warn(message);
  };
}
