import { setting, SettingError } from '@threadlog/service';
import type { Environment } from '@threadlog/service';
import { splitAtCommas } from './end-user';

export interface ClaimNames {
  roles: string;
  tenant: string;
  context: string[];
}

export interface JwtSettings {
  keys: { url: URL } | { secret: Uint8Array };
  issuer?: string;
  audience?: string;
  claims: ClaimNames;
}

/** RFC 7518 asks for a key as long as the hash. */
const SAFE_SECRET_BYTES = 32;

/** Undefined where no JWT is accepted. */
export function jwtSettings(env: Environment): JwtSettings | undefined {
  const issuer = setting(env, 'THREADLOG_JWT_ISSUER');
  const audience = setting(env, 'THREADLOG_JWT_AUDIENCE');
  const keys = keysFrom(env);
  if (!keys) {
    if (!issuer && !audience) return undefined;
    throw new SettingError(
      `THREADLOG_JWT_${issuer ? 'ISSUER' : 'AUDIENCE'} is set, but nothing says how tokens are signed. Set THREADLOG_JWKS_URL or THREADLOG_JWT_SECRET.`,
    );
  }
  if ('url' in keys && !(issuer && audience)) {
    throw new SettingError(
      'THREADLOG_JWKS_URL needs THREADLOG_JWT_ISSUER and THREADLOG_JWT_AUDIENCE, since a provider signs the tokens of other applications with the same keys.',
    );
  }
  const claims = {
    roles: setting(env, 'THREADLOG_JWT_ROLES_CLAIM') ?? 'roles',
    tenant: setting(env, 'THREADLOG_JWT_TENANT_CLAIM') ?? 'tenant',
    context: splitAtCommas(setting(env, 'THREADLOG_JWT_CONTEXT_CLAIMS')),
  };
  return { keys, issuer, audience, claims };
}

function keysFrom(env: Environment): JwtSettings['keys'] | undefined {
  const url = setting(env, 'THREADLOG_JWKS_URL');
  const secret = setting(env, 'THREADLOG_JWT_SECRET');
  if (url && secret)
    throw new SettingError('THREADLOG_JWKS_URL and THREADLOG_JWT_SECRET are both set. Unset one.');
  if (secret) return { secret: Buffer.from(secret) };
  if (!url) return undefined;
  if (/^https?:\/\//i.test(url) && URL.canParse(url)) return { url: new URL(url) };
  throw new SettingError(
    'THREADLOG_JWKS_URL is not an HTTP URL. Set it to your provider\'s "jwks_uri", such as https://login.example.com/.well-known/jwks.json.',
  );
}

export function warningAbout({ keys }: JwtSettings): string | undefined {
  if (!('secret' in keys) || keys.secret.length >= SAFE_SECRET_BYTES) return undefined;
  return `THREADLOG_JWT_SECRET has under ${SAFE_SECRET_BYTES} bytes, so anyone with one token may guess it and sign in as anyone. Use the output of \`openssl rand -hex 32\`.`;
}
