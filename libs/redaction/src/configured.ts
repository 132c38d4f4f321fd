import { flagSetting, setting } from '@threadlog/settings';
import type { Environment } from '@threadlog/settings';
import { KEEP_ALL, redactSecrets } from './redact';
import type { Redact } from './redact';

/** For the gateway and the import command, which have no config module. */
export function redactionFrom(env: Environment): Redact {
  if (!flagSetting(env, 'THREADLOG_REDACT', true)) return KEEP_ALL;
  const token = setting(env, 'THREADLOG_TOKEN');
  return redactSecrets(token ? [token] : []);
}
