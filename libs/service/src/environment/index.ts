// This folder imports nothing else, so that a client command and the SDK load it at no cost.

export type Environment = Record<string, string | undefined>;

/** The message names the setting and the remedy, and is all that the user needs to see. */
export class SettingError extends Error {
  override name = 'SettingError';
}

/** An empty value counts as unset, as it does in most `.env` and compose files. */
export function setting(env: Environment, name: string): string | undefined {
  return env[name]?.trim() || undefined;
}

/** The variables that are set, each as `setting` reads it. */
export function definedVariables(env: Environment): Record<string, string> {
  const entries = Object.keys(env).map((name) => [name, setting(env, name)] as const);
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => entry[1] !== undefined));
}

/** Where a client finds the gateway, and its token if it has one. */
export function gatewayAccess(env: Environment): { url: string; token?: string } {
  return {
    url: setting(env, 'THREADLOG_URL') ?? 'http://127.0.0.1:3000',
    token: setting(env, 'THREADLOG_TOKEN'),
  };
}
