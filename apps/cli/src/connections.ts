import { GatewayClient } from '@threadlog/client';
import { EventLog } from '@threadlog/event-log';
import { logSettings, setting, SettingError } from '@threadlog/service';
import type { Environment } from '@threadlog/service';
import { withLocalRun } from './local-run';
import { say } from './output';

export function gatewayClient(): GatewayClient {
  const env = withLocalRun(process.env, ['THREADLOG_URL', 'THREADLOG_TOKEN']);
  const url = setting(env, 'THREADLOG_URL') ?? 'http://127.0.0.1:3000';
  if (!/^https?:\/\//.test(url) || !URL.canParse(url)) {
    throw new SettingError('THREADLOG_URL is not a URL. Set it to one such as http://127.0.0.1:3000.');
  }
  const token = setting(env, 'THREADLOG_TOKEN');
  if (!token)
    throw new SettingError('THREADLOG_TOKEN is not set. Set it to the token that `threadlog up` prints.');
  return new GatewayClient({ url, token });
}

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
