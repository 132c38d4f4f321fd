// This lib imports no other, so that a client command and the SDK load it at no cost.
export * from './duration';

export type Environment = Record<string, string | undefined>;

/** The message names the setting and the remedy, and is all that the user needs to see. */
export class SettingError extends Error {
  override name = 'SettingError';
}

export interface Address {
  host: string;
  port: number;
}

/** An empty value counts as unset, as it does in most `.env` and compose files. */
export function setting(env: Environment, name: string): string | undefined {
  return env[name]?.trim() || undefined;
}

export function integerSetting(
  env: Environment,
  name: string,
  fallback: number,
  min: number,
  max: number,
): number {
  const text = setting(env, name);
  if (text === undefined) return fallback;
  if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
  throw new SettingError(
    `${name} is ${JSON.stringify(text)}. Set it to a whole number from ${min} to ${max}.`,
  );
}

export function flagSetting(env: Environment, name: string, fallback = false): boolean {
  const text = setting(env, name) ?? String(fallback);
  if (/^(true|false|1|0)$/i.test(text)) return /^(true|1)$/i.test(text);
  throw new SettingError(`${name} is ${JSON.stringify(text)}. Set it to true or false.`);
}

export function databaseUrl(env: Environment): string {
  const url = setting(env, 'DATABASE_URL');
  if (url && /^(postgres(ql)?:\/\/|socket:)/.test(url)) return url;
  throw new SettingError(
    `DATABASE_URL is ${url ? 'not a PostgreSQL URL' : 'not set'}. Set it to one such as ` +
      'postgres://user:password@127.0.0.1:5432/threadlog, or run `threadlog up`, which starts a server.',
  );
}

export function address(env: Environment, defaultPort: number): Address {
  return {
    host: setting(env, 'HOST') ?? '127.0.0.1',
    port: integerSetting(env, 'PORT', defaultPort, 0, 65_535),
  };
}

/** Where a client finds the gateway, and its token if it has one. */
export function gatewayAccess(env: Environment): { url: string; token?: string } {
  return {
    url: setting(env, 'THREADLOG_URL') ?? 'http://127.0.0.1:3000',
    token: setting(env, 'THREADLOG_TOKEN'),
  };
}
