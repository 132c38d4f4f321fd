import { integerSetting, setting, SettingError } from '@threadlog/settings';
import type { Environment } from '@threadlog/settings';
import { readAccess } from './access';
import { natsUrls } from './connection';
import type { LogSettings } from './connection';

export function logSettings(env: Environment): LogSettings {
  const natsUrl = setting(env, 'NATS_URL');
  if (!natsUrl || !isNatsUrl(natsUrl)) {
    throw new SettingError(
      `NATS_URL is ${natsUrl ? 'not a NATS URL' : 'not set'}. Set it to one such as nats://127.0.0.1:4222, ` +
        'or run `threadlog up`, which starts a server.',
    );
  }
  return { natsUrl, ...installationSettings(env) };
}

/** All but the address. Sizes count only for whoever is first to start, and so creates the log. */
export function installationSettings(env: Environment): Omit<LogSettings, 'natsUrl'> {
  const namespace = setting(env, 'THREADLOG_NAMESPACE') ?? 'threadlog';
  // Lower case only, or two namespaces could share one stream name.
  if (!/^[a-z0-9][a-z0-9_-]{0,63}$/.test(namespace)) {
    throw new SettingError(
      `THREADLOG_NAMESPACE is ${JSON.stringify(namespace)}. Use up to 64 lower-case letters, digits, "-" and "_".`,
    );
  }
  return {
    namespace,
    replicas: integerSetting(env, 'THREADLOG_REPLICAS', 1, 1, 5),
    maxBytes: integerSetting(env, 'THREADLOG_MAX_BYTES', 0, 0, Number.MAX_SAFE_INTEGER) || undefined,
    access: readAccess(env),
  };
}

function isNatsUrl(text: string): boolean {
  try {
    return natsUrls(text).every((url) => ['nats:', 'tls:'].includes(url.protocol) && url.hostname !== '');
  } catch {
    return false;
  }
}
