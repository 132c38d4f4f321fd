import { randomUUID } from 'node:crypto';
import { TOKEN, useStack } from '../support/stack';
import { until } from '../support/until';

const stack = useStack({ env: { THREADLOG_USER_STREAMS: '3', THREADLOG_MAX_STREAMS: '12' } });
const CHAT = '/api/chat/events';
const customer = (user = randomUUID(), tenant = 'acme') => stack.actingFor(user, { tenant });

let opened = [];
async function open({ token = TOKEN, headers }, path = CHAT) {
  const response = await fetch(stack.gateway.url + path, {
    headers: { authorization: `Bearer ${token}`, ...headers },
  });
  opened.push(response);
  return response;
}
const statusesOf = async (callers) =>
  (await Promise.all(callers.map((caller) => open(caller)))).map(({ status }) => status).sort();

afterEach(async () => {
  await Promise.all(opened.filter(({ bodyUsed }) => !bodyUsed).map(({ body }) => body.cancel()));
  opened = [];
  await until(async () => /^threadlog_open_streams 0$/m.test((await stack.http('GET', '/metrics')).body));
});

test("at a person's limit, every kind of stream is refused by name, and no message is sent", async () => {
  const ada = await stack.user('ada');
  const thread = await stack.newThread(ada);
  const ofThread = `/api/conversations/${thread}`;
  for (const path of [CHAT, `${ofThread}/events`, `${ofThread}/state/stream`])
    expect((await open(ada, path)).status).toBe(200);
  const { events } = await stack.log.info();

  const requests = [
    ['GET', CHAT],
    ['GET', `${ofThread}/events`],
    ['GET', `${ofThread}/state/stream`],
    ['GET', `/api/ai-sdk/chat/${thread}/stream`],
    ['POST', `${ofThread}/messages`, { content: 'Hi' }],
    [
      'POST',
      '/api/ai-sdk/chat',
      { id: 'chat', messages: [{ id: 'm', role: 'user', parts: [{ type: 'text', text: 'Hi' }] }] },
    ],
    [
      'POST',
      '/api/ag-ui',
      { threadId: 'chat', runId: 'r', messages: [{ id: 'm', role: 'user', content: 'Hi' }] },
    ],
  ];
  for (const [method, path, body] of requests) {
    const { status, headers, body: text } = await stack.http(method, path, body, ada);
    expect([path, status, headers.get('retry-after'), text]).toEqual([
      path,
      429,
      '1',
      expect.stringContaining('3 streams open (THREADLOG_USER_STREAMS)'),
    ]);
  }
  expect((await stack.log.info()).events).toBe(events);
});

test('racing streams do not pass the limit, and one that ends makes room for one', async () => {
  const bob = customer();
  expect(await statusesOf(Array(6).fill(bob))).toEqual([200, 200, 200, 429, 429, 429]);
  const [ending] = opened.splice(
    opened.findIndex(({ ok }) => ok),
    1,
  );
  await ending.body.cancel();
  await until(async () => (await open(bob)).ok);
  expect((await open(bob)).status).toBe(429);
});

test('a request that fails, or has nothing to stream, keeps no place', async () => {
  const user = customer();
  for (let round = 0; round < 4; round++) {
    expect((await user.http('GET', `/api/conversations/${randomUUID()}/state/stream`)).status).toBe(404);
    expect((await user.http('GET', '/api/ai-sdk/chat/unknown/stream')).status).toBe(204);
  }
});

test("a backend's streams count for each customer, and its own only towards the gateway's limit", async () => {
  const namesakes = [customer('eve', 'acme'), customer('eve', 'globex')];
  const callers = [...namesakes.flatMap((caller) => Array(3).fill(caller)), ...Array(6).fill({})];
  expect(await statusesOf(callers)).toEqual(Array(12).fill(200));
  expect(await stack.http('GET', CHAT)).toMatchObject({
    status: 503,
    body: expect.stringContaining('12 streams open (THREADLOG_MAX_STREAMS)'),
  });
});
