import { destination, pino, stdTimeFunctions } from 'pino';
import type { DestinationStream, Logger } from 'pino';

export type { Logger };

/** JSON lines, on stderr by default. Log ids, never what a user, a model or a tool said. */
export function createLogger(
  service: string,
  level = 'info',
  output: DestinationStream = destination({ fd: 2, sync: true }),
): Logger {
  const formatters = { level: (label: string) => ({ level: label }) };
  return pino({ level, base: { service }, timestamp: stdTimeFunctions.isoTime, formatters }, output);
}
