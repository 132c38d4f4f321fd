import { EventLog } from '@threadlog/event-log';
import { logSettings } from '@threadlog/service';
import type { Environment } from '@threadlog/service';
import { withLocalRun } from './local-run';
import { say } from './output';

/** The environment of a command that talks to NATS and PostgreSQL itself. */
export function operatorEnvironment(): Environment {
  return withLocalRun(process.env, ['NATS_URL', 'DATABASE_URL', 'THREADLOG_NAMESPACE']);
}

export async function withLog<T>(work: (log: EventLog) => Promise<T>): Promise<T> {
  const log = await EventLog.open(logSettings(operatorEnvironment()), say);
  try {
    return await work(log);
  } finally {
    await log.close();
  }
}
