import { auth, ClientCredentialsProvider } from '@modelcontextprotocol/client';
import { PublicError } from '@threadlog/sdk';
import { testAgent } from '@threadlog/testing';
import { AuthorizationServer } from '../support/authorization-server';
import { InMemory } from '../support/in-memory';
import { answerJson, calls, outcomes, useMcp, UNUSED_MODEL } from '../support/mcp-servers';
import { scriptedAgents } from '../support/scripted-agents';

const { atEnd, chat, httpShop, warnings } = useMcp();

const echo = calls('echo', { words: 'Hello.' });
const NOT_AUTHORISED =
  'Access to "shop" has not been authorised, or has run out. Authorise it, and try again.';

/** One user's row in an application's store. */
class Provider {
  #saved = {};
  redirectUrl = 'http://127.0.0.1/callback';
  clientMetadata = { redirect_uris: [this.redirectUrl] };
  redirects = [];

  clientInformation() {
    return { client_id: 'app' };
  }
  tokens() {
    return this.#saved.tokens;
  }
  saveTokens(tokens) {
    this.#saved.tokens = tokens;
  }
  invalidateCredentials() {
    this.#saved.tokens = undefined;
  }
  codeVerifier() {
    return this.#saved.verifier;
  }
  saveCodeVerifier(verifier) {
    this.#saved.verifier = verifier;
  }
  redirectToAuthorization(url) {
    this.redirects.push(url);
  }
}

async function protectedShop(kind, scopeFor) {
  const [server, authority] = [await httpShop(kind), await new AuthorizationServer().start()];
  atEnd(() => authority.stop());
  server.intercept = authority.protect(server.url, scopeFor);
  const resourceMetadataUrl = new URL(`${authority.url}/resource`);
  /** The user follows the last link, and the application's callback takes the code. */
  async function authorise(provider, user) {
    const options = { serverUrl: server.url, resourceMetadataUrl, scope: 'read' };
    if (provider.redirects.length === 0) await auth(provider, options);
    await auth(provider, {
      ...options,
      authorizationCode: authority.consent(provider.redirects.pop(), user),
    });
    // The client warns applications that keep no discovery state.
    warnings.length = 0;
    return provider;
  }
  const leaks = (...written) =>
    authority.issued.filter((token) => JSON.stringify([written, warnings]).includes(token));
  return { server, authority, authorise, leaks };
}

/** One engine for several users, whose model has each message echoed. Each message is a new conversation. */
async function engineWith(shop) {
  const answer = ({ messages }) =>
    messages.length > 1 ? 'Done.' : [{ id: 'a', name: 'echo', args: { words: messages[0].text } }];
  const agents = await scriptedAgents(answer, { agents: { default: { mcpServers: { shop } } } });
  agents.startMcpServers(console.warn);
  atEnd(() => agents.close());
  const world = new InMemory();
  const engine = world.engine(agents);
  return async (userId, words) => world.events(await world.play(engine, words, { userId }));
}
const dataOf = (events, type) => events.find((event) => event.type === type)?.data;

test.each(['current', 'previous'])(
  'on a %s server each user has their own token, which is refreshed once for all their conversations',
  async (kind) => {
    const { server, authority, authorise, leaks } = await protectedShop(kind);
    const providers = {
      ada: await authorise(new Provider(), 'ada'),
      bob: await authorise(new Provider(), 'bob'),
    };
    const headers = { 'X-Api-Key': 'only-for-the-shop' };
    const send = await engineWith({
      url: server.url,
      headers,
      authProvider: ({ userId }) => providers[userId],
    });
    const users = ['ada', 'ada', 'ada', 'bob'];
    authority.accessTokens.clear();
    const logs = await Promise.all(users.map((user) => send(user, user)));

    expect(logs.map((events) => dataOf(events, 'ActionExecuted')?.output)).toEqual(users);
    const called = server.requests.filter(({ body }) => body?.method === 'tools/call');
    expect(called.map(({ user, body }) => `${user} ${body.params.arguments.words}`).sort()).toEqual(
      users.map((user) => `${user} ${user}`),
    );
    expect(authority.requests.filter(({ grant_type }) => grant_type === 'refresh_token')).toHaveLength(2);
    expect(called.map((request) => request.headers['x-api-key'])).toEqual(
      users.map(() => 'only-for-the-shop'),
    );
    expect(JSON.stringify(authority.requests)).not.toContain('only-for-the-shop');
    expect(leaks(logs)).toEqual([]);
  },
);

test('a user who has not authorised is told so, and is served once they have', async () => {
  const { server, authorise } = await protectedShop('current');
  const provider = new Provider();
  const ada = await chat({ mcpServers: { shop: { url: server.url, authProvider: () => provider } } }, [
    echo,
    'Done.',
  ]);
  expect((await ada.send('Go.')).events.at(-1).data).toMatchObject({
    reason: 'mcp_unavailable',
    public_error: NOT_AUTHORISED,
    error: NOT_AUTHORISED,
  });
  expect([provider.redirects.length, warnings]).toEqual([1, []]);
  await authorise(provider, 'ada');
  expect(outcomes(await ada.send('Again.'))).toEqual(['Hello.']);
});

test('with an optional server, a user who has not authorised goes without it, and holds up no other', async () => {
  const { server, authorise } = await protectedShop('current');
  const providers = { ada: await authorise(new Provider(), 'ada') };
  const send = await engineWith({
    url: server.url,
    optional: true,
    authProvider: ({ userId }) => providers[userId],
  });
  const logs = [await send('bob', 'Hi.'), await send('ada', 'Hi.'), await send('bob', 'Hi.')];
  expect(logs.map((events) => events.at(-1).type)).toEqual(Array(3).fill('ThreadCompleted'));
  expect(logs.map((events) => dataOf(events, 'ActionFailed')?.reason)).toEqual([
    'unknown_tool',
    undefined,
    'unknown_tool',
  ]);
});

describe('a call whose token has run out', () => {
  async function expired(scopeFor) {
    const shop = await protectedShop('current', scopeFor);
    const provider = await shop.authorise(new Provider(), 'ada');
    const mcpServers = { shop: { url: shop.server.url, authProvider: () => provider } };
    const ada = await chat({ mcpServers }, ['Hi.', echo, 'Done.']);
    await ada.send('Hi.');
    if (!scopeFor) shop.authority.accessTokens.clear();
    return { ...shop, provider, ada };
  }

  test('runs with a refreshed one', async () => {
    expect(outcomes(await (await expired()).ada.send('Go.'))).toEqual(['Hello.']);
  });

  const quoting = (status, error) => (form, response) =>
    answerJson(response, status, {
      error: error ?? form.refresh_token,
      error_description: form.refresh_token,
    });
  test.each([
    ['is revoked', quoting(400, 'invalid_grant'), NOT_AUTHORISED],
    [
      'meets a page of error',
      (form, response) => response.writeHead(502).end(form.refresh_token),
      NOT_AUTHORISED,
    ],
    ['is refused', quoting(400, 'invalid_scope'), 'gave no token (invalid_scope)'],
    ['is refused in odd words', quoting(400), 'gave no token (OAuthError'],
  ])('fails with no token in sight if the refresh %s', async (_, fail, error) => {
    const { ada, authority, leaks } = await expired();
    authority.fail = fail;
    expect(outcomes(await ada.send('Go.'))).toEqual([expect.stringContaining(error)]);
    expect(leaks(ada.events, ada.requests)).toEqual([]);
  });

  test("tells the user what the provider's PublicError says", async () => {
    const { ada, authority, provider } = await expired();
    authority.refreshTokens.clear();
    provider.redirectToAuthorization = () =>
      Promise.reject(new PublicError('Connect the shop in your settings.'));
    const { events } = await ada.send('Go.');
    expect(dataOf(events, 'ActionFailed').public_error).toBe('Connect the shop in your settings.');
  });

  test('asks for more if it lacks a scope', async () => {
    const { ada, provider } = await expired(({ body }) => (body?.method === 'tools/call' ? 'write' : 'read'));
    expect(outcomes(await ada.send('Go.'))).toEqual([`error: ${NOT_AUTHORISED}`]);
    expect(provider.redirects.map(({ searchParams }) => searchParams.get('scope'))).toEqual(['read write']);
  });
});

test('one provider may serve all users, and its token is kept out of what the server says', async () => {
  const { server, authority } = await protectedShop('current');
  const credentials = { clientId: 'engine', clientSecret: 'secret', expectedIssuer: authority.url };
  const authProvider = new ClientCredentialsProvider(credentials);
  const send = await engineWith({ url: server.url, authProvider });
  await send('ada', 'Hi.');
  const events = await send('bob', `It is ${authProvider.tokens().access_token}.`);
  expect([dataOf(events, 'ActionExecuted').output, server.count('tools/list')]).toEqual([
    'It is [REDACTED].',
    1,
  ]);
});

test('agents that name one server with different providers do not share a session', async () => {
  const { server, authority } = await protectedShop('current');
  const agentOf = (user) => {
    let token = 'expired';
    const onUnauthorized = async () => {
      token = `token-of-${user}`;
      authority.accessTokens.set(token, { user, scope: 'read' });
    };
    return {
      model: UNUSED_MODEL,
      mcpServers: { shop: { url: server.url, authProvider: { token: async () => token, onUnauthorized } } },
    };
  };
  const agents = { sales: agentOf('sales'), support: agentOf('support') };
  const ada = await testAgent({ agents }, { model: [echo, 'Done.', echo, 'Done.'] });
  atEnd(ada.close);
  for (const agent of ['sales', 'support']) await ada.send('Go.', { agent });
  const called = server.requests.filter(({ body }) => body?.method === 'tools/call');
  expect(called.map(({ user }) => user)).toEqual(['sales', 'support']);
});
