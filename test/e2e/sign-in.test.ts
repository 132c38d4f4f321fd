import { GatewayClient } from '@threadlog/client';
import { IdentityProvider, inSeconds, jwt, newKey, secretKey, useSignIn } from '../support/identity-provider';
import { openStream } from '../support/sse';
import { TOKEN } from '../support/stack';
import { never } from '../support/until';
import { call } from '../support/world';

const stack = useSignIn({ config: { tools: { whoami: {} } } });
const me = (token, gateway) => stack.http('GET', '/api/me', undefined, { token, gateway });
const NO_KEYS = { THREADLOG_JWKS_URL: '' };

async function withGateway(env, work) {
  const gateway = await stack.spawn(['gateway'], env).listening();
  await work(gateway).finally(() => gateway.kill());
}

async function withOwnProvider(work) {
  const provider = await new IdentityProvider().start();
  await withGateway(provider.env, (gateway) => work(provider, gateway)).finally(() => provider.stop());
}

describe('a JWT', () => {
  test.each([
    [{ sub: 'ada' }, { user_id: 'ada', roles: [] }],
    [
      { sub: 'auth0|Zoë 7', tenant: 'acme.eu > *', roles: ['Team lead'], aud: ['other', 'support-desk'] },
      { user_id: 'auth0|Zoë 7', tenant: 'acme.eu > *', roles: ['Team lead'] },
    ],
    [
      { sub: 42, tenant: 7, roles: 'admin' },
      { user_id: '42', tenant: '7', roles: ['admin'] },
    ],
    [
      { sub: 'ada', tenant: null, roles: null, admin: true, nbf: inSeconds(-1) },
      { user_id: 'ada', roles: [] },
    ],
  ])('with %j is an end user', async (claims, expected) => {
    expect((await me(stack.provider.token(claims))).body).toEqual({
      admin: false,
      end_user: true,
      ...expected,
    });
  });

  const withClaims = (claims) => () => stack.provider.token({ sub: 'ada', ...claims });
  const withKey = (makeKey) => () => jwt(makeKey(stack.provider.keys[0]), { sub: 'ada' });
  test.each([
    ['that has expired', withClaims({ exp: inSeconds(-1) }), 'expired'],
    ['that is not valid yet', withClaims({ nbf: inSeconds(3000) }), '"nbf"'],
    ['of another issuer', withClaims({ iss: 'https://other.example.com/' }), '"iss"'],
    ['for another audience', withClaims({ aud: 'billing' }), '"aud"'],
    ['with no audience', withClaims({ aud: undefined }), '"aud"'],
    ['with no sub', withClaims({ sub: undefined }), '"sub"'],
    ['with an empty sub', withClaims({ sub: '' }), '"sub"'],
    ['with the sub admin', withClaims({ sub: 'admin', tenant: 'acme' }), '"admin"'],
    ['with a NUL in its sub', withClaims({ sub: 'ada\0acme' }), 'control characters'],
    ['with a list of tenants', withClaims({ tenant: ['a', 'b'] }), '"tenant"'],
    ['with roles that are objects', withClaims({ roles: [{ name: 'supervisor' }] }), '"roles"'],
    ['with too much context', withClaims({ plan: 'x'.repeat(8200) }), '8 KiB'],
    ['with a number that has been rounded', withClaims({ plan: 2 ** 60 }), 'as a string'],
    ['of an unknown key', withKey(() => newKey()), 'known key'],
    [
      "of another key under a known one's id",
      withKey(({ header }) => ({ ...newKey('RS256'), header })),
      'known key',
    ],
    ['with no signature', withKey(() => ({ header: { alg: 'none' }, sign: () => Buffer.of() })), 'known key'],
    ['that has the public key as its secret', withKey(({ jwk }) => secretKey(jwk.n)), 'known key'],
    ['that is none', () => 'a.b.c', 'malformed'],
  ])('%s is a 401 that says why', async (_, token, why) => {
    expect(await me(token())).toMatchObject({ status: 401, body: expect.stringContaining(why) });
  });

  test('is checked against cached keys, and a new key works at once', () =>
    withOwnProvider(async (provider, gateway) => {
      const old = provider.token({ sub: 'ada' });
      for (let count = 0; count < 5; count++) expect((await me(old, gateway)).status).toBe(200);
      expect(provider.fetches).toBe(1);

      provider.keys = [newKey(), newKey()];
      const unnamed = jwt({ ...provider.keys[1], header: { alg: 'ES256' } }, { sub: 'ada' });
      const statuses = [];
      for (const token of [provider.token({ sub: 'ada' }), unnamed, old])
        statuses.push((await me(token, gateway)).status);
      expect(statuses).toEqual([200, 200, 401]);
    }));

  test('is a 503 while the keys cannot be had, and other tokens go on working', () =>
    withOwnProvider(async (provider, gateway) => {
      const token = provider.token({ sub: 'ada' });
      const faults = [
        (response) => response.destroy(),
        (response) => response.writeHead(500).end(),
        (response) => response.end('<html>Maintenance</html>'),
        (response) => response.end('{"issuer": "this is the discovery document"}'),
        never,
      ];
      for (provider.fault of faults) {
        const { status, headers } = await me(token, gateway);
        expect([status, headers.has('retry-after')]).toEqual([503, true]);
      }
      expect([(await me(TOKEN, gateway)).status, (await me('mistyped', gateway)).status]).toEqual([200, 401]);
      expect(gateway.stderr).toContain('THREADLOG_JWKS_URL');
      expect(gateway.stderr).not.toContain(token);

      provider.fault = undefined;
      expect((await me(token, gateway)).status).toBe(200);
      provider.stop();
      expect((await me(token, gateway)).status).toBe(200);
      expect((await me(jwt(newKey(), { sub: 'ada' }), gateway)).status).toBe(503);
    }));

  test('may be signed with a secret, and have its claims under other names', () => {
    const secret = 'a secret of at least thirty-two bytes';
    const env = {
      ...NO_KEYS,
      THREADLOG_JWT_SECRET: secret,
      THREADLOG_JWT_ROLES_CLAIM: 'realm_access.roles',
      THREADLOG_JWT_TENANT_CLAIM: 'https://example.com/org',
    };
    const claims = {
      sub: 'ada',
      realm_access: { roles: ['a'] },
      'https://example.com/org': 'acme',
      roles: ['b'],
    };
    return withGateway(env, async (gateway) => {
      expect((await me(jwt(secretKey(secret), claims), gateway)).body).toMatchObject({
        tenant: 'acme',
        roles: ['a'],
      });
      for (const key of [secretKey('another secret'), newKey()])
        expect((await me(jwt(key, claims), gateway)).status).toBe(401);
    });
  });

  test('ends its streams when it expires, and the thread goes on', async () => {
    const exp = inSeconds(4);
    const thread = await stack.signIn({ sub: 'brief' }).newThread();
    const { token } = stack.signIn({ sub: 'brief', exp });
    const body = { content: stack.world.script([{ text: 'So', hold: never() }]) };
    const streams = await Promise.all([
      openStream(stack.gateway, `/api/chat/events?token=${token}`, { token: '' }),
      openStream(stack.gateway, `/api/conversations/${thread}/messages`, { token, body }),
    ]);
    const endedAt = await Promise.all(streams.map(({ ended }) => ended.then(() => Date.now())));
    for (const time of endedAt) expect(Math.round(time / 1000)).toBeGreaterThanOrEqual(exp);
    expect((await me(token)).status).toBe(401);
    expect((await stack.history(thread)).turns).toMatchObject([{ state: 'Processing' }]);
  });

  test.each([
    [{ THREADLOG_JWT_SECRET: 'x' }, 'both set'],
    [{ THREADLOG_JWT_AUDIENCE: '' }, 'THREADLOG_JWT_AUDIENCE'],
    [{ THREADLOG_JWKS_URL: 'login.example.com' }, 'not an HTTP URL'],
    [NO_KEYS, 'nothing says how tokens are signed'],
  ])('cannot be checked with %j, so the gateway does not start', async (env, why) => {
    expect(await stack.cli(['gateway'], env)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(why),
    });
  });
});

describe('a trusted backend', () => {
  const meWith = (headers, token) => stack.http('GET', '/api/me', undefined, { headers, token });

  test('is the customer whom it names, the same person as with their JWT', async () => {
    const actAs = { user: 'Zoë 李', tenant: 'müller', roles: ['a', 'b c'], context: { plan: '金' } };
    const backend = new GatewayClient({ url: stack.gateway.url, token: async () => TOKEN, actAs });
    const { id } = await backend.newThread();
    await backend.send(stack.world.script([[call('whoami')], 'Done.']), { threadId: id });

    await stack.signIn({ sub: actAs.user, tenant: actAs.tenant }).settled(id);
    expect(stack.world.runsIn(id)).toMatchObject([
      { userId: 'Zoë 李', tenant: 'müller', roles: ['a', 'b c'], context: { plan: '金' } },
    ]);
    await expect(backend.status()).rejects.toMatchObject({ status: 403 });
    await expect(backend.history(await stack.newThread())).rejects.toMatchObject({ status: 404 });
  });

  test.each(['User', 'Tenant', 'Roles', 'Context'])('alone may send Threadlog-%s', async (name) => {
    for (const { token } of [await stack.user('plain'), stack.signIn({ roles: ['admin'] })]) {
      for (const value of ['x', ''])
        expect((await meWith({ [`Threadlog-${name}`]: value }, token)).status).toBe(403);
    }
  });

  test.each([
    [{ 'threadlog-user': '' }, 'Threadlog-User'],
    [{ 'threadlog-tenant': 'acme' }, 'Threadlog-User'],
    [{ 'threadlog-user': 'admin' }, 'Threadlog-User'],
    [{ 'threadlog-user': 'Zo\xeb' }, 'UTF-8'],
    [{ 'threadlog-user': 'ada', 'threadlog-context': '{plan: 1}' }, 'JSON object'],
    [{ 'threadlog-user': 'ada', 'threadlog-context': '[1]' }, 'JSON object'],
    [{ 'threadlog-user': 'ada', 'threadlog-context': '{"account": 12345678901234567891}' }, 'string'],
    [{ 'threadlog-user': 'ada', 'threadlog-context': JSON.stringify({ a: 'x'.repeat(8200) }) }, '8 KiB'],
  ])("does not go on with the admin's rights when its headers are wrong (%#)", async (headers, why) => {
    expect(await meWith(headers)).toMatchObject({ status: 400, body: expect.stringContaining(why) });
  });
});
