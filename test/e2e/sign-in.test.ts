import { GatewayClient } from '@threadlog/api/client';
import { IdentityProvider, inSeconds, jwt, newKey, secretKey, useSignIn } from '../support/identity-provider';
import { movableClock } from '../support/movable-clock';
import { openStream } from '../support/sse';
import { TOKEN } from '../support/stack';
import { never, until } from '../support/until';
import { call } from '../support/world';

const stack = useSignIn({ config: { tools: { whoami: {} } } });
const me = (token, gateway) => stack.http('GET', '/api/me', undefined, { token, gateway });
const NO_KEYS = { THREADLOG_JWKS_URL: '' };

const withGateway = (env, work) => stack.withGateway(env, ({ gateway }) => work(gateway));
const HOUR = 3600;
const LOGOUT = { 'http://schemas.openid.net/event/backchannel-logout': {} };

async function withOwnProvider(work) {
  const provider = await new IdentityProvider().start();
  const clock = movableClock(stack.dir);
  await withGateway({ ...provider.env, ...clock.env }, (gateway) => work(provider, gateway, clock)).finally(
    () => provider.stop(),
  );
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
    [
      { sub: 'ada', events: ['concerts'] },
      { user_id: 'ada', roles: [] },
    ],
    [
      { sub: 'ada', tenant: ['acme'], roles: { a: true, b: false, c: null } },
      { user_id: 'ada', tenant: 'acme', roles: ['a'] },
    ],
    [
      {
        sub: 'ada',
        tenant: { acme: { id: '1' } },
        roles: { a: { acme: 'a.example' }, b: { globex: 'g.example' }, c: {} },
      },
      { user_id: 'ada', tenant: 'acme', roles: ['a', 'c'] },
    ],
    [
      { sub: 'ada', tenant: [], roles: [{ a: { acme: 'a.example' } }] },
      { user_id: 'ada', roles: ['a'] },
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
  const withType = (typ) => withKey((key) => ({ ...key, header: { ...key.header, typ } }));

  test.each([
    ['from a clock that is 55 s ahead', () => withClaims({ iat: inSeconds(55), nbf: inSeconds(55) })()],
    ['of the type at+jwt', withType('application/at+JWT')],
    ['of no type', withType(undefined)],
  ])('%s is accepted', async (_, token) => {
    expect((await me(token())).status).toBe(200);
  });

  test.each([
    ['with no exp', withClaims({ exp: undefined }), '"exp"'],
    ['with an exp in milliseconds', withClaims({ exp: Date.now() }), '"exp"'],
    ['with an exp that is a text', withClaims({ exp: 'never' }), '"exp"'],
    ['from a clock that is two minutes ahead', () => withClaims({ nbf: inSeconds(120) })(), '"nbf"'],
    ['that reports a logout', withClaims({ events: LOGOUT }), 'access token'],
    [
      'that reports another event',
      withClaims({ events: { 'urn:example:account-disabled': {} } }),
      'access token',
    ],
    ...['logout+jwt', 'application/SecEvent+JWT', 'token-introspection+jwt'].map((typ) => [
      `of the type ${typ}`,
      withType(typ),
      'access token',
    ]),
    ['that has expired', withClaims({ exp: inSeconds(-1) }), 'expired'],
    ['that is not valid yet', withClaims({ nbf: inSeconds(3000) }), '"nbf"'],
    ['of another issuer', withClaims({ iss: 'https://other.example.com/' }), '"iss"'],
    ['for another audience', withClaims({ aud: 'billing' }), '"aud"'],
    ['with no audience', withClaims({ aud: undefined }), '"aud"'],
    ['with no sub', withClaims({ sub: undefined }), '"sub"'],
    ['with an empty sub', withClaims({ sub: '' }), '"sub"'],
    ['with the sub admin', withClaims({ sub: 'admin', tenant: 'acme' }), '"admin"'],
    ['with a NUL in its sub', withClaims({ sub: 'ada\0acme' }), 'control characters'],
    ['with a list of tenants', withClaims({ tenant: ['a', 'b'] }), 'several tenants'],
    ['with several tenants as keys', withClaims({ tenant: { a: {}, b: {} } }), 'several tenants'],
    ['with a tenant whose key is only the name of a field', withClaims({ tenant: { id: 'a' } }), '"tenant"'],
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
    withOwnProvider(async (provider, gateway, clock) => {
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
        clock.advance(10);
      }
      expect(provider.fetches).toBe(faults.length);
      expect([(await me(TOKEN, gateway)).status, (await me('mistyped', gateway)).status]).toEqual([200, 401]);
      expect(gateway.stderr).toContain('THREADLOG_JWKS_URL');
      expect(gateway.stderr).not.toContain(token);

      provider.fault = undefined;
      expect((await me(token, gateway)).status).toBe(200);
      provider.stop();
      expect((await me(token, gateway)).status).toBe(200);
      expect((await me(jwt(newKey(), { sub: 'ada' }), gateway)).status).toBe(503);
    }));

  test("is checked against the last good keys for a day of the key server's outage", () =>
    withOwnProvider(async (provider, gateway, clock) => {
      const token = provider.token({ sub: 'ada', exp: inSeconds(100 * HOUR) });
      const status = async () => (await me(token, gateway)).status;
      expect(await status()).toBe(200);

      provider.fault = (response) => response.writeHead(502).end();
      clock.advance(HOUR);
      expect(await status()).toBe(200);
      await until(() => gateway.stderr.includes('THREADLOG_JWKS_URL'));
      clock.advance(22 * HOUR);
      expect(await status()).toBe(200);
      clock.advance(2 * HOUR);
      expect(await status()).toBe(503);

      provider.fault = undefined;
      clock.advance(10);
      expect(await status()).toBe(200);
    }));

  test.each([
    ['with no keys yet', false],
    ['with old keys', true],
  ])('does not make a gateway %s ask a broken key server each time', (_, hasKeys) =>
    withOwnProvider(async (provider, gateway, clock) => {
      const known = provider.token({ sub: 'ada' });
      if (hasKeys) await me(known, gateway);
      provider.fault = (response) => response.end('<html>Maintenance</html>');
      clock.advance(700);
      const unknown = jwt(newKey(), { sub: 'ada' });
      for (let count = 0; count < 20; count++) {
        const statuses = [(await me(known, gateway)).status, (await me(unknown, gateway)).status];
        expect(statuses).toEqual([hasKeys ? 200 : 503, 503]);
      }
      expect(provider.fetches).toBeLessThan(10);
    }),
  );

  test('of a withdrawn key is refused by a gateway that was idle, also after an outage', () =>
    withOwnProvider(async (provider, gateway, clock) => {
      const token = provider.token({ sub: 'ada', exp: inSeconds(100 * HOUR) });
      await me(token, gateway);
      provider.fault = (response) => response.destroy();
      clock.advance(HOUR);
      expect((await me(token, gateway)).status).toBe(200);

      provider.fault = undefined;
      provider.keys = [newKey()];
      clock.advance(HOUR);
      expect((await me(token, gateway)).status).toBe(401);
    }));

  test('may be of any listed issuer and audience, and have its claims below a URL', () => {
    const env = {
      THREADLOG_JWT_ISSUER: 'https://a.example.com/, https://b.example.com/',
      THREADLOG_JWT_AUDIENCE: 'web,mobile',
      THREADLOG_JWT_TENANT_CLAIM: 'https://example.com/claims.org.id',
      THREADLOG_JWT_ROLES_CLAIM: 'resource_access.desk.example.com.roles',
    };
    const claims = {
      'https://example.com/claims': { org: { id: 'acme' } },
      resource_access: { desk: {}, 'desk.example.com': { roles: ['a'] } },
    };
    return withGateway(env, async (gateway) => {
      const from = (host, aud) =>
        me(
          stack.provider.token({ sub: 'ada', iss: `https://${host}.example.com/`, aud, ...claims }),
          gateway,
        );
      expect(
        await Promise.all([
          from('a', 'mobile'),
          from('b', ['x', 'web']),
          from('c', 'web'),
          from('a', 'web,mobile'),
        ]),
      ).toMatchObject([
        { body: { tenant: 'acme', roles: ['a'] } },
        { status: 200 },
        { status: 401 },
        { status: 401 },
      ]);
    });
  });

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

  test("ends its streams when it expires, a turn's after a grace, and the thread goes on", async () => {
    const gateway = await stack.launch('gateway', { THREADLOG_TURN_GRACE_MS: '1500' });
    const exp = inSeconds(3);
    const thread = await stack.signIn({ sub: 'brief' }).newThread();
    const { token } = stack.signIn({ sub: 'brief', exp });
    const body = { content: stack.world.script([{ text: 'So', hold: never() }]) };
    const streams = await Promise.all([
      openStream(gateway, `/api/chat/events?token=${token}`, { token: '' }),
      openStream(gateway, `/api/conversations/${thread}/messages`, { token, body }),
    ]);
    const endedAt = await Promise.all(streams.map(({ ended }) => ended.then(() => Date.now())));
    await gateway.stop();
    expect(Math.round(endedAt[0] / 1000)).toBeGreaterThanOrEqual(exp);
    expect(Math.round((endedAt[1] - 1500) / 1000)).toBeGreaterThanOrEqual(exp);
    expect((await me(token)).status).toBe(401);
    expect((await stack.history(thread)).turns).toMatchObject([{ state: 'Processing' }]);
  });

  test.each([
    [{ THREADLOG_JWT_SECRET: 'x' }, 'both set'],
    [{ THREADLOG_JWT_AUDIENCE: '' }, 'THREADLOG_JWT_AUDIENCE'],
    [{ THREADLOG_JWKS_URL: 'login.example.com' }, 'not an HTTP URL'],
    [{ THREADLOG_JWT_ISSUER: ',' }, 'THREADLOG_JWT_ISSUER'],
    [{ THREADLOG_JWT_AUDIENCE_CLAIM: 'clientId' }, 'client_id'],
    [{ THREADLOG_JWT_AUDIENCE_CLAIM: 'none' }, 'Unset'],
    [
      {
        ...NO_KEYS,
        THREADLOG_JWT_SECRET: 'x',
        THREADLOG_JWT_AUDIENCE_CLAIM: 'azp',
        THREADLOG_JWT_AUDIENCE: '',
      },
      'needs THREADLOG_JWT_AUDIENCE',
    ],
    [NO_KEYS, 'nothing says how tokens are signed'],
  ])('cannot be checked with %j, so the gateway does not start', async (env, why) => {
    await expect(stack.launch('gateway', env)).rejects.toThrow(why);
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
