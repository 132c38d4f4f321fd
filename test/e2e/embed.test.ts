import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { json } from 'node:stream/consumers';
import { z } from 'zod';
import { chatBody, get, post, readUntil, requireAsApp, useEmbedding } from '../support/embedded';
import { latch, until } from '../support/until';
import { call } from '../support/world';

const TOKEN = 'the-admin-token';
const ADMIN = { authorization: `Bearer ${TOKEN}` };
const ada = { user: 'ada', tenant: 'acme' };

const { world, newPlace, start } = useEmbedding();
const refunds = [];
const tools = {
  refund: { execute: ({ order }, { userId, tenant }) => refunds.push({ order, userId, tenant }) },
  close_account: { approval: true, execute: () => 'closed' },
};
let threadlog;
beforeAll(async () => {
  threadlog = await start({ ...(await newPlace()), tools, env: { THREADLOG_TOKEN: TOKEN } });
});

const me = (options, headers) => threadlog.fetch(get('/api/me', { headers }), options);
const metricsOf = async (instance) => (await instance.fetch(get('/metrics'))).text();
const openStreams = async () => Number(/^threadlog_open_streams (\d+)/m.exec(await metricsOf(threadlog))[1]);
const noStreamIsOpen = () => until(async () => (await openStreams()) === 0);

describe('run', () => {
  test("plays a turn for an end user, with the app's own tools", async () => {
    const prompt = world.script([[call('refund', { order: '7' })], 'Refunded.']);
    const turn = await threadlog.run(prompt, { as: ada });
    expect(turn).toMatchObject({ state: 'completed', response: 'Refunded.' });
    expect(refunds).toEqual([{ order: '7', userId: 'ada', tenant: 'acme' }]);
    const asBob = { as: { user: 'bob', tenant: 'acme' }, threadId: turn.thread_id };
    await expect(threadlog.run(prompt, asBob)).rejects.toMatchObject({ name: 'GatewayError', status: 404 });
  });

  test('rests at a gate, and is the admin only without the key as', async () => {
    const prompt = world.script([[call('close_account')]]);
    expect((await threadlog.run(prompt)).gates).toHaveLength(1);
    await expect(threadlog.run(prompt, { as: undefined })).rejects.toMatchObject({ status: 401 });
    await expect(threadlog.run(prompt, ada)).rejects.toThrow('Correct the options of run');
  });

  test('steers the running turn, and gives that turn', async () => {
    const hold = latch();
    const prompt = world.script([{ hold, more: 'All regions.' }]);
    const first = await threadlog.run(prompt, { as: ada, waitMs: 0 });
    await until(() => world.requestsFor(prompt).length === 1);
    const steer = world.script(['All but the EU.']);
    const options = { as: ada, threadId: first.thread_id, mode: 'steer', idempotencyKey: 'steer' };
    await threadlog.run(steer, { ...options, waitMs: 0 });
    hold.open();
    expect(await threadlog.run(steer, options)).toMatchObject({
      turn_id: first.turn_id,
      response: 'All but the EU.',
    });
  });

  test('reads the answer with a zod schema', async () => {
    const output = z.object({ total: z.string().transform(Number) });
    const turn = await threadlog.run(world.script(['{"total":"12"}']), { as: ada, output });
    expect(turn.output).toEqual({ total: 12 });
  });

  test('ends its wait after waitMs or an abort, and the turn goes on', async () => {
    const hold = latch();
    const prompt = world.script([{ hold, more: 'At last.' }]);
    const options = { as: ada, idempotencyKey: 'slow' };
    const early = await threadlog.run(prompt, { ...options, waitMs: 20 });
    await expect(
      threadlog.run(prompt, { ...options, signal: AbortSignal.timeout(20) }),
    ).rejects.toMatchObject({
      name: 'TimeoutError',
    });
    hold.open();
    expect(early.response).toBeFalsy();
    expect(await threadlog.run(prompt, options)).toMatchObject({
      turn_id: early.turn_id,
      response: 'At last.',
    });
  });
});

describe('as', () => {
  test("gives the rights of a backend's customer, whatever the browser sends", async () => {
    const backend = await me(
      {},
      { ...ADMIN, 'threadlog-user': 'ada', 'threadlog-tenant': 'acme', 'threadlog-roles': 'buyer' },
    );
    const forged = { ...ADMIN, 'threadlog-user': 'bob', 'threadlog-tenant': 'x', 'threadlog-roles': 'boss' };
    const as = { ...ada, roles: ['buyer'] };
    expect(backend.status).toBe(200);
    expect(await (await me({ as }, forged)).json()).toEqual(await backend.json());

    const { thread_id } = await (
      await threadlog.fetch(post('/api/conversations', { content: world.script(['Hi.']) }), { as })
    ).json();
    const rawEvents = get(`/api/conversations/${thread_id}/events?token=${TOKEN}`, { headers: ADMIN });
    expect((await threadlog.fetch(rawEvents, { as })).status).toBe(403);
  });

  const cyclic = {};
  cyclic.self = cyclic;
  test.each([
    [undefined, 401],
    [null, 401],
    [false, 400],
    ['ada', 400],
    [{}, 400],
    [{ user: '' }, 400],
    [{ user: 'admin' }, 400],
    [{ user: 'ada', tenantId: 'acme' }, 400],
    [{ user: 'ada', roles: 'boss' }, 400],
    [{ user: 'ada', context: cyclic }, 400],
    [Promise.resolve(ada), 400],
  ])('%o is refused with %i, even beside an admin token', async (as, status) => {
    expect((await me({ as }, ADMIN)).status).toBe(status);
  });

  test('without it, the request signs in by its token', async () => {
    expect((await me()).status).toBe(401);
    expect(await (await me({}, ADMIN)).json()).toMatchObject({ user_id: 'admin' });
  });
});

describe('fetch', () => {
  test('streams at a route of the app, before the turn has ended', async () => {
    const hold = latch();
    const prompt = world.script([{ text: 'Early', hold, more: ' late' }]);
    const response = await threadlog.fetch(post('/api/chat', chatBody(prompt)), {
      as: ada,
      path: '/api/ai-sdk/chat',
    });
    const reader = response.body.getReader();
    await readUntil(reader, 'Early');
    hold.open();
    await readUntil(reader, '[DONE]');
    expect((await reader.read()).done).toBe(true);
    expect(response.headers.has('connection')).toBe(false);
  });

  test.each([
    ['/tl/api/me', { prefix: '/tl' }, 200],
    ['/tl/api/me', { prefix: '/tl/' }, 200],
    ['/tl/me', { prefix: '/tl', path: '/api' }, 200],
    ['/tl/%2e%2e/me', { prefix: '/tl', path: '/api' }, 404],
    ['/tlapi/me', { prefix: '/tl' }, 404],
    ['/api/me', { prefix: '/tl' }, 404],
    ['/mine?limit=many', { path: '/api/conversations' }, 400],
    ['/mine?limit=many', { path: '/api/conversations?limit=1' }, 200],
  ])('%s with %j is %i', async (url, mount, status) => {
    expect((await threadlog.fetch(get(url), { as: ada, ...mount })).status).toBe(status);
  });

  test('takes an empty stream for no body, and a body whose length has changed', async () => {
    const empty = { method: 'POST', body: ReadableStream.from([]), duplex: 'half' };
    const { id } = await (await threadlog.fetch(get('/api/chat/thread/new', empty), { as: ada })).json();
    const body = { thread_id: id, content: world.script(['Hi.']) };
    const stale = post('/api/chat/send', body, { headers: { 'content-length': '2' } });
    expect((await threadlog.fetch(stale, { as: ada })).status).toBe(202);
  });

  test('refuses a body that never ends, and stops reading it', async () => {
    const cancelled = latch();
    const body = new ReadableStream({
      pull: (stream) => stream.enqueue(new Uint8Array(2 ** 20)),
      cancel: cancelled.open,
    });
    const response = await threadlog.fetch(post('/api/chat/send', null, { body, duplex: 'half' }), {
      as: ada,
    });
    expect([response.status, await response.text()]).toEqual([413, expect.any(String)]);
    await cancelled;
  });

  test('an abort, or a cancelled body, ends the stream', async () => {
    const abort = new AbortController();
    const aborted = await threadlog.fetch(get('/api/chat/events', { signal: abort.signal }), { as: ada });
    const cancelled = await threadlog.fetch(get('/api/chat/events'), { as: ada });
    expect(await openStreams()).toBe(2);
    abort.abort();
    await expect(aborted.text()).rejects.toMatchObject({ name: 'AbortError' });
    await cancelled.body.cancel();
    await noStreamIsOpen();
  });

  test('a stream that nobody reads holds the gateway back, and loses nothing', async () => {
    const steps = [...'12345'].map((order) => ({
      text: 'x'.repeat(70_000),
      calls: [call('refund', { order })],
    }));
    const sent = await threadlog.fetch(
      post('/api/ai-sdk/chat', chatBody(world.script([...steps, 'Done.']))),
      { as: { user: 'slow' } },
    );
    const { items } = await until(async () => {
      const listing = await (
        await threadlog.fetch(get('/api/conversations'), { as: { user: 'slow' } })
      ).json();
      return listing.items.length > 0 && listing;
    });
    await until(async () => {
      const state = await threadlog.fetch(get(`/api/conversations/${items[0].id}/state`), {
        as: { user: 'slow' },
      });
      return (await state.json()).turns[0].state === 'completed';
    });
    expect(await openStreams()).toBe(1);
    expect((await sent.text()).match(/x{1000}/g)).toHaveLength(5 * 70);
  });
});

describe('handle', () => {
  async function withServer(server, work) {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    await work(`http://127.0.0.1:${server.address().port}`).finally(() =>
      server.close().closeAllConnections(),
    );
  }
  const options = { as: ada, prefix: '/tl' };
  const servers = {
    node: () => createServer((request, response) => threadlog.handle(request, response, options)),
    'a body parser': () =>
      createServer(async (request, response) => {
        if (request.method === 'POST') request.body = await json(request);
        await threadlog.handle(request, response, options);
      }),
    async fastify() {
      const app = requireAsApp('fastify')();
      await app.all('/tl/*', (request, reply) => threadlog.handle(request, reply, options)).ready();
      return app.server;
    },
  };

  test.each(Object.keys(servers))('streams behind %s, until the client goes', async (name) =>
    withServer(await servers[name](), async (url) => {
      const init = { method: 'POST', headers: { 'content-type': 'application/json' } };
      const body = JSON.stringify(chatBody(world.script(['Hello.'])));
      expect(await (await fetch(`${url}/tl/api/ai-sdk/chat`, { ...init, body })).text()).toContain('Hello.');
      const events = await fetch(`${url}/tl/api/chat/events`);
      expect(await openStreams()).toBe(1);
      await events.body.cancel();
      await noStreamIsOpen();
    }),
  );

  test('does not keep a connection whose body it has refused half-way', () =>
    withServer(servers.node(), async (url) => {
      const upload = request(`${url}/tl/api/chat/send`, {
        method: 'POST',
        headers: { 'content-type': 'text/csv' },
      });
      upload.on('error', () => {}).write('a,b');
      const [{ statusCode, headers }] = await once(upload, 'response');
      expect([statusCode, headers.connection]).toEqual([415, 'close']);
    }));
});

test('a second one has its own namespace, settings, metrics and log, and shares work with a lone engine', async () => {
  const place = await newPlace();
  const lines = [];
  const logger = { warn() {}, error() {}, log: (line) => lines.push(line) };
  const env = { THREADLOG_JWT_TENANT_CLAIM: 'org', THREADLOG_LOG_LEVEL: 'info' };
  const front = await start({ ...place, services: ['gateway', 'projector'], env, logger });
  const running = latch();
  const finish = latch();
  const slow = { execute: () => (running.open(), finish.then(() => 'kept')) };
  const engine = await start({ ...place, databaseUrl: undefined, services: ['engine'], tools: { slow } });

  expect((await front.fetch(get('/api/me'), { as: { user: 'ada' } })).status).toBe(400);
  expect((await me({ as: { user: 'ada' } })).status).toBe(200);
  expect((await (await front.fetch(get('/api/conversations'), { as: ada })).json()).items).toEqual([]);
  await expect(engine.fetch(get('/api/me'))).rejects.toThrow('runs no gateway');
  expect(lines).toContainEqual(
    expect.stringContaining('threadlog projector: Projecting projection="history"'),
  );
  expect(await metricsOf(front)).not.toContain('threadlog_appends_total');

  const stream = await front.fetch(
    post('/api/ai-sdk/chat', chatBody(world.script([[call('slow')], 'Done.']))),
    { as: ada },
  );
  await running;
  await start({ ...place, services: ['engine'], tools: { slow: { execute: () => 'run again' } } });
  const closing = Promise.all([engine.close(), engine.close()]);
  finish.open();
  await closing;
  expect(await stream.text()).toMatch(/kept[^]*Done\./);

  const open = await front.fetch(get('/api/chat/events'), { as: ada });
  await front.close();
  expect(await open.text()).toContain(':');
  expect((await front.fetch(get('/api/me'), { as: ada })).status).toBe(503);
});

test("a database serves one namespace at a time, so that none reads another's history", async () => {
  const [place, { namespace }] = [await newPlace(), await newPlace()];
  const first = await start({ ...place, services: ['gateway'] });
  const second = { ...place, namespace, services: ['gateway'] };
  await expect(start(second)).rejects.toThrow(`"${place.namespace}" uses this database`);
  await first.close();
  await (await start(second)).close();
}, 60_000);

test.each([
  [{ services: ['engines'] }, 'services.0'],
  [{ natsURL: 'nats://127.0.0.1' }, 'natsURL'],
  [{ config: { agents: { default: {} } } }, 'Correct the config: agents.default.model'],
  [{ config: 'no-such.config.mjs' }, 'does not exist'],
  [{ env: { THREADLOG_RATE_LIMIT: -1 } }, 'THREADLOG_RATE_LIMIT'],
  [{ port: 0 }, 'THREADLOG_TOKEN is not set'],
])('a start with %j says what is wrong', async (options, text) => {
  const place = { natsUrl: process.env.TEST_NATS_URL, databaseUrl: process.env.TEST_DATABASE_URL };
  await expect(start({ ...place, ...options })).rejects.toThrow(text);
});
