import { createHmac, generateKeyPairSync, randomUUID, sign } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { Stack } from './stack';

const ISSUER = 'https://login.example.com/';
const AUDIENCE = 'support-desk';

const KEY_TYPES = { RS256: ['rsa', { modulusLength: 2048 }], ES256: ['ec', { namedCurve: 'P-256' }] };

export function newKey(alg = 'ES256') {
  const { publicKey, privateKey } = generateKeyPairSync(...KEY_TYPES[alg]);
  const kid = randomUUID();
  return {
    header: { alg, kid },
    jwk: { ...publicKey.export({ format: 'jwk' }), alg, kid, use: 'sig' },
    sign: (text) => sign('sha256', Buffer.from(text), { key: privateKey, dsaEncoding: 'ieee-p1363' }),
  };
}

export const secretKey = (secret) => ({
  header: { alg: 'HS256' },
  sign: (text) => createHmac('sha256', secret).update(text).digest(),
});

export const inSeconds = (seconds) => Math.floor(Date.now() / 1000) + seconds;

/** It is made by hand, so that the gateway's library does not check its own work. */
export function jwt(key, claims) {
  const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
  const payload = { iss: ISSUER, aud: AUDIENCE, exp: inSeconds(3600), ...claims };
  const signed = `${encode({ typ: 'JWT', ...key.header })}.${encode(payload)}`;
  return `${signed}.${key.sign(signed).toString('base64url')}`;
}

/** A key server on loopback, which also issues tokens. */
export class IdentityProvider {
  keys = [newKey('RS256')];
  fetches = 0;
  /** Answers in place of the keys. */
  fault = undefined;
  server = createServer((request, response) => {
    this.fetches++;
    if (this.fault) return this.fault(response);
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ keys: this.keys.map(({ jwk }) => jwk) }));
  });

  async start() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.env = {
      THREADLOG_JWKS_URL: `http://127.0.0.1:${this.server.address().port}/jwks.json`,
      THREADLOG_JWT_ISSUER: ISSUER,
      THREADLOG_JWT_AUDIENCE: AUDIENCE,
      THREADLOG_JWT_CONTEXT_CLAIMS: 'email, plan',
    };
    return this;
  }

  stop() {
    this.server.close();
    this.server.closeAllConnections();
  }

  token(claims) {
    return jwt(this.keys.at(-1), claims);
  }
}

/** One stack for the suite, whose gateway trusts `stack.provider`. `stack.signIn(claims)` is the stack as that user. */
export function useSignIn(options) {
  const stack = new Stack();
  stack.provider = new IdentityProvider();
  stack.signIn = function (claims) {
    return this.as({ token: stack.provider.token({ sub: randomUUID(), ...claims }) });
  };
  /** Gives `work` the stack as it is through one more gateway, which has these settings. */
  stack.withGateway = async (env, work) => {
    const gateway = await stack.launch('gateway', env);
    await work(Object.assign(Object.create(stack), { gateway })).finally(() => gateway.stop());
  };
  beforeAll(async () => {
    const { env } = await stack.provider.start();
    await stack.start({ ...options, env: { ...env, ...options?.env } });
  });
  afterAll(() => stack.stop().finally(() => stack.provider.stop()));
  return stack;
}
