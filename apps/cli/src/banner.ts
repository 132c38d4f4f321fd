import { setting } from '@threadlog/service/environment';
import type { Environment } from '@threadlog/service/environment';

export interface Running {
  url?: string;
  token: string;
  nats_url: string;
  database_url: string;
}

/** A server that the user named may be a real one, and a terminal's output is copied and kept. */
export function shownUrl(url: string, variable: 'NATS_URL' | 'DATABASE_URL', given: Environment): string {
  if (setting(given, variable) === undefined) return url;
  // A lone name before the @ is a user for PostgreSQL, and a token for NATS.
  const secret =
    variable === 'NATS_URL' ? /(^|\/\/|, *)([^:/,@]*:)?(?!\/\/)[^/,]*@/g : /(\/\/)([^:/@]*:).*@/g;
  return url.replace(secret, '$1$2***@').replace(/(password=)[^&]*/gi, '$1***');
}

const DEMO = [
  '',
  'There is no config module, so the offline demo agent runs. It is no real model, but its tools really run.',
  'Try it from another terminal in this folder:',
  '  npx threadlog send "echo hello"',
  '  npx threadlog send "show me parallel calls, a failure and a gate"',
];

export function banner(
  { url, token, nats_url, database_url }: Running,
  { isOwnToken, isDemo, watches }: Record<'isOwnToken' | 'isDemo' | 'watches', boolean>,
): string {
  return [
    `Threadlog is running${watches ? ', and reloads the config when it changes' : ''}. Ctrl-C stops it.`,
    `  Console: ${url}/${isOwnToken ? '' : `?token=${encodeURIComponent(token)}`}`,
    `  API:     ${url}`,
    `  Token:   ${isOwnToken ? '(the value of THREADLOG_TOKEN)' : token}`,
    '',
    `  NATS_URL=${nats_url}`,
    `  DATABASE_URL=${database_url}`,
    ...(isDemo ? DEMO : []),
  ].join('\n');
}
