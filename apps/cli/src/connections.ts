import { NatsLog } from '@threadlog/log-nats';
import { createLogger, LoggingSettings, logSettings, readSettings } from '@threadlog/service';
import type { Logger } from '@threadlog/service';
import type { Environment } from '@threadlog/service/environment';
import { withLocalRun } from './local-run';
import { say } from './output';

/** The environment of a command that talks to NATS and PostgreSQL itself. */
export function operatorEnvironment(): Environment {
  return withLocalRun(process.env, ['NATS_URL', 'DATABASE_URL', 'THREADLOG_NAMESPACE']);
}

export function commandLogger(name: string): Logger {
  return createLogger(name, readSettings(LoggingSettings, operatorEnvironment()).THREADLOG_LOG_LEVEL);
}

export async function withLog<T>(work: (log: NatsLog) => Promise<T>): Promise<T> {
  const log = await NatsLog.open(logSettings(operatorEnvironment()), say);
  try {
    return await work(log);
  } finally {
    await log.close();
  }
}
