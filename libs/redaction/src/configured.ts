import { flagSetting, setting } from '@threadlog/settings';
import type { Environment } from '@threadlog/settings';
import { KEEP_ALL, redactSecrets } from './redact';
import type { Redact } from './redact';

/** Whoever has one of these can sign in as someone else. */
export const SIGN_IN_SECRETS = ['THREADLOG_TOKEN', 'THREADLOG_JWT_SECRET'];

/** For the gateway and the import command, which have no config module. */
export function redactionFrom(env: Environment): Redact {
  if (!flagSetting(env, 'THREADLOG_REDACT', true)) return KEEP_ALL;
  return redactSecrets(SIGN_IN_SECRETS.flatMap((name) => setting(env, name) ?? []));
}
