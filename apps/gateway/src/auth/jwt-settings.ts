import type { GatewaySettings } from '../settings';
import { splitAtCommas } from './end-user';

export interface ClaimNames {
  roles: string;
  context: string[];
}

export const AUDIENCE_CLAIMS = ['aud', 'client_id', 'azp'] as const;

/** How a token shows that it is for this application. */
export type Audience = { claim: (typeof AUDIENCE_CLAIMS)[number]; names: string[] } | { claim: 'none' };

export interface JwtSettings {
  keys: { url: URL } | { secret: Uint8Array };
  issuers?: string[];
  audience?: Audience;
  claims: ClaimNames;
}

/** RFC 7518 asks for a key as long as the hash. */
const SAFE_SECRET_BYTES = 32;

/** Undefined where no JWT is accepted. The variables have been checked. */
export function jwtSettings(variables: GatewaySettings): JwtSettings | undefined {
  const { THREADLOG_JWKS_URL: url, THREADLOG_JWT_SECRET: secret = '' } = variables;
  if (!url && !secret) return undefined;
  return {
    keys: url ? { url: new URL(url) } : { secret: Buffer.from(secret) },
    issuers: listIn(variables.THREADLOG_JWT_ISSUER),
    audience: audienceIn(variables),
    claims: {
      roles: variables.THREADLOG_JWT_ROLES_CLAIM,
      context: splitAtCommas(variables.THREADLOG_JWT_CONTEXT_CLAIMS),
    },
  };
}

function listIn(text: string | undefined): string[] | undefined {
  const items = splitAtCommas(text);
  return items.length > 0 ? items : undefined;
}

function audienceIn(variables: GatewaySettings): Audience | undefined {
  const { THREADLOG_JWT_AUDIENCE_CLAIM: claim = 'aud' } = variables;
  const names = listIn(variables.THREADLOG_JWT_AUDIENCE);
  return claim === 'none' ? { claim } : names && { claim, names };
}

export function keysProblem({ THREADLOG_JWKS_URL: url, THREADLOG_JWT_SECRET: secret }: GatewaySettings) {
  if (url && secret) return 'THREADLOG_JWKS_URL and THREADLOG_JWT_SECRET are both set. Unset one.';
  if (!url || (/^https?:\/\//i.test(url) && URL.canParse(url))) return undefined;
  return 'THREADLOG_JWKS_URL is not an HTTP URL. Set it to your provider\'s "jwks_uri", such as https://login.example.com/.well-known/jwks.json.';
}

/** Keys, issuer and audience only make sense together. */
export function signerProblem(variables: GatewaySettings): string | undefined {
  const { THREADLOG_JWKS_URL: url, THREADLOG_JWT_SECRET: secret } = variables;
  const issuers = listIn(variables.THREADLOG_JWT_ISSUER);
  const audience = audienceIn(variables);
  if (!url && !secret && (issuers ?? audience))
    return `A JWT's ${issuers ? 'issuer' : 'audience'} is set, but nothing says how tokens are signed. Set THREADLOG_JWKS_URL or THREADLOG_JWT_SECRET.`;
  if (!url || (issuers && audience)) return undefined;
  return 'THREADLOG_JWKS_URL needs THREADLOG_JWT_ISSUER and THREADLOG_JWT_AUDIENCE, since a provider signs the tokens of other applications with the same keys. If its tokens have no "aud", set THREADLOG_JWT_AUDIENCE_CLAIM to client_id, azp or none.';
}

export function audienceProblem(variables: GatewaySettings): string | undefined {
  const { THREADLOG_JWT_AUDIENCE_CLAIM: claim } = variables;
  const hasNames = listIn(variables.THREADLOG_JWT_AUDIENCE) !== undefined;
  if (claim === 'none' && hasNames)
    return 'THREADLOG_JWT_AUDIENCE is set, but THREADLOG_JWT_AUDIENCE_CLAIM=none would not check it. Unset one.';
  if (hasNames || !AUDIENCE_CLAIMS.some((known) => known === claim)) return undefined;
  return `THREADLOG_JWT_AUDIENCE_CLAIM needs THREADLOG_JWT_AUDIENCE. Set that to what "${claim}" must be.`;
}

export function warningAbout({ keys }: JwtSettings): string | undefined {
  if (!('secret' in keys) || keys.secret.length >= SAFE_SECRET_BYTES) return undefined;
  return `THREADLOG_JWT_SECRET has under ${SAFE_SECRET_BYTES} bytes, so anyone with one token may guess it and sign in as anyone. Use the output of \`openssl rand -hex 32\`.`;
}
