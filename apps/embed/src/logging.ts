import { createLogger } from '@threadlog/service';
import type { Logger } from '@threadlog/service';
import type { Plan } from './plan';
import type { AppLogger } from './types';

interface Entry {
  level: 'debug' | 'info' | 'warn' | 'error';
  service: string;
  msg: string;
}

const NOT_IDS = ['level', 'time', 'service', 'msg'];

export function loggerOf(service: string, { env, logger }: Plan): Logger {
  const output = logger && { write: (line: string) => forward(JSON.parse(line) as Entry, logger) };
  return createLogger(service, env.THREADLOG_LOG_LEVEL ?? 'warn', output);
}

/** As one text, since loggers disagree on whether fields come before the message or after it. */
function forward(entry: Entry, logger: AppLogger): void {
  const ids = Object.entries(entry)
    .filter(([name]) => !NOT_IDS.includes(name))
    .map(([name, value]) => ` ${name}=${JSON.stringify(value)}`);
  // Nest's logger calls it `log`.
  const method = entry.level === 'info' && !logger.info ? 'log' : entry.level;
  logger[method]?.(`threadlog ${entry.service}: ${entry.msg}${ids.join('')}`);
}
