import { randomBytes, randomUUID } from 'node:crypto';
import { request } from 'node:http';
import { dataUrl, image, png } from '../support/files';
import { startOwnNats } from '../support/operations';
import { Stack } from '../support/stack';
import { until } from '../support/until';
import { call } from '../support/world';

const MIB = 2 ** 20;
const config = {
  tools: { ask: { wait: 'client' }, job: { wait: 'callback' }, refund: { approval: true } },
  agents: {
    default: { missions: true, price: { input: 0, output: 0 } },
    dear: { access: ['rich'], price: { input: 200_000, output: 0 } },
  },
  userBudget: { usd: 1, per: 'day' },
};
const TIGHT = {
  THREADLOG_USER_BODY_BYTES: String(4 * MIB),
  THREADLOG_USER_BYTES_PER_HOUR: String(MIB),
  THREADLOG_USER_BODY_BYTES_PER_MINUTE: String(8 * MIB),
};

const stack = new Stack();
let nats, gateways, tight;
beforeAll(async () => {
  nats = await startOwnNats();
  await stack.start({
    config,
    servers: nats.servers,
    services: ['engine', 'engine', 'projector', 'gateway'],
  });
  const others = await Promise.all([{}, TIGHT, TIGHT].map((env) => stack.launch('gateway', env)));
  [gateways, tight] = [[stack.gateway, others[0]], others.slice(1)];
});
afterAll(() => stack.stop().finally(() => nats.stop()));

const customer = (gateway = stack.gateway, name = randomUUID()) => {
  const { token, headers } = stack.actingFor(name, { tenant: 'acme', roles: 'rich' });
  return Object.assign(stack.as({ token, headers, gateway }), { name });
};
const text = (bytes) => randomBytes(bytes / 2).toString('hex');
const photo = (bytes) => png(randomBytes(bytes));
const keyed = (user, key, gateway = user.gateway) => ({
  gateway,
  headers: { ...user.headers, 'idempotency-key': key },
});
const uiMessage = (...parts) => ({ id: randomUUID(), role: 'user', parts });

/** What `work` adds to the bodies' stream, and how many messages it has deleted there. */
async function bodiesDuring(work) {
  const { manager, names } = stack.log.broker;
  const state = async () => (await manager.streams.info(names.streams.bodies)).state;
  const before = await state();
  const result = await work();
  const after = await state();
  const deleted = after.last_seq - before.last_seq - (after.messages - before.messages);
  return { result, bytes: after.bytes - before.bytes, deleted };
}

// Each prepares a request that brings so many bytes, and gives the function that makes it through a gateway.
const WAYS = {
  async 'a photo'(user, bytes) {
    const body = {
      thread_id: await user.newThread(),
      content: stack.world.script(['Seen.']),
      images: [image(photo(bytes))],
    };
    return (gateway) => user.http('POST', '/api/chat/send', body, keyed(user, 'k', gateway));
  },
  'a photo in a first message'(user, bytes) {
    const [body, key] = [
      { content: stack.world.script(['Seen.']), images: [image(photo(bytes))] },
      randomUUID(),
    ];
    return (gateway) => user.http('POST', '/api/conversations', body, keyed(user, key, gateway));
  },
  'a photo from useChat'(user, bytes) {
    const said = { type: 'text', text: stack.world.script(['Seen.']) };
    const file = { type: 'file', mediaType: 'image/png', url: dataUrl(photo(bytes)) };
    const body = { id: randomUUID(), messages: [uiMessage(file, said)] };
    return (gateway) => user.http('POST', '/api/ai-sdk/chat', body, { gateway });
  },
  'a photo from AG-UI'(user, bytes) {
    const source = { type: 'data', mimeType: 'image/png', value: photo(bytes).toString('base64') };
    const content = [
      { type: 'image', source },
      { type: 'text', text: stack.world.script(['Seen.']) },
    ];
    const body = { threadId: randomUUID(), runId: 'r', messages: [{ id: 'm', role: 'user', content }] };
    return (gateway) => user.http('POST', '/api/ag-ui', body, { gateway });
  },
  async 'a text'(user, bytes) {
    const body = { thread_id: await user.newThread(), content: stack.world.script(['Read.'], text(bytes)) };
    return (gateway) => user.http('POST', '/api/chat/send', body, keyed(user, 'k', gateway));
  },
  async 'a result'(user, bytes) {
    const { thread } = await user.send([[call('ask', {}, 'asked')], 'Done.']);
    await stack.eventOf(thread, 'ActionWaiting');
    const body = { output: text(bytes) };
    return (gateway) =>
      user.http('POST', `/api/conversations/${thread}/calls/asked/result`, body, { gateway });
  },
  async 'a callback'(user, bytes) {
    const { thread } = await user.send([[call('job')], 'Done.']);
    await stack.eventOf(thread, 'ActionWaiting');
    const [[{ callbackToken }], body] = [stack.world.runsIn(thread), { output: text(bytes) }];
    return (gateway) => stack.http('POST', `/api/callbacks/${callbackToken}`, body, { gateway, token: null });
  },
  async 'edited arguments'(user, bytes) {
    const { thread } = await user.send([[call('refund')], 'Done.']);
    const [{ request_id }] = await user.openGates(thread);
    const body = { request_id, resolution: 'approved', arguments: { note: text(bytes) } };
    return (gateway) => user.http('POST', '/api/chat/gate/resolve', body, { gateway });
  },
  "a page's tools"(user, bytes) {
    const messages = [{ id: 'm', role: 'user', content: stack.world.script(['Done.']) }];
    const body = {
      threadId: randomUUID(),
      runId: 'r',
      messages,
      tools: [{ name: 'show', description: text(bytes) }],
    };
    return (gateway) => user.http('POST', '/api/ag-ui', body, { gateway });
  },
  'a goal'(user, bytes) {
    return (gateway) => user.http('POST', '/api/missions', { name: 'Watch', goal: text(bytes) }, { gateway });
  },
  async 'an edited goal'(user, bytes) {
    const { id } = await user.ok('POST', '/api/missions', { name: 'Watch', goal: 'Look.' });
    return (gateway) => user.http('PATCH', `/api/missions/${id}`, { goal: text(bytes) }, { gateway });
  },
};

describe('a body is stored once, and nothing is erased', () => {
  test.each([
    ['a photo', 9 * MIB],
    ['a photo in a first message', MIB],
    ['a photo from useChat', MIB],
    ['a photo from AG-UI', MIB],
    ['a callback', 10_000_000],
    ['a result', MIB],
    ['a text', 800_000],
  ])('when repeats of %s race through two gateways', async (way, size) => {
    const send = await WAYS[way](customer(), size);
    const { result, bytes, deleted } = await bodiesDuring(() =>
      Promise.all([...gateways, ...gateways].map(send)),
    );

    expect(result.filter(({ status }) => status >= 300)).toEqual([]);
    expect([deleted, (bytes / size).toFixed(1)]).toEqual([0, '1.0']);
  });

  test.each(['a text', 'edited arguments'])('and a repeat of %s stores nothing', async (way) => {
    const user = customer();
    const send = await WAYS[way](user, 800_000);
    const first = await bodiesDuring(async () => {
      const { status } = await send(gateways[0]);
      const [{ id }] = await until(async () => {
        const { items } = await user.ok('GET', '/api/conversations');
        return items.length > 0 && items;
      });
      await stack.eventOf(id, 'ThreadCompleted');
      return status;
    });
    const again = await bodiesDuring(() => Promise.all([...gateways, ...gateways].map(send)));

    expect([first.deleted, again.deleted, again.bytes]).toEqual([0, 0, 0]);
    expect(again.result.map(({ status }) => status)).toEqual(Array(4).fill(first.result));
    expect(first.result).toBeLessThan(300);
  });

  test('two files with the same bytes keep their own names, and erasure reaches the one body', async () => {
    const [user, marker] = [customer(), `marker-${randomUUID()}`];
    const data_base64 = png(marker).toString('base64');
    const attachments = ['a.png', 'b.png'].map((filename) => ({
      filename,
      mime_type: 'image/png',
      data_base64,
    }));
    const { thread, turn } = await user.play(['Seen.'], { attachments });
    const names = await Promise.all(
      turn.files.map(async ({ url }) => (await user.http('GET', url)).headers.get('content-disposition')),
    );
    expect(names).toEqual([expect.stringContaining('a.png'), expect.stringContaining('b.png')]);

    await until(() => nats.filesWith(marker).length > 0);
    await stack.ok('DELETE', `/api/conversations/${thread}`);
    await until(() => nats.filesWith(marker).length === 0);
  });
});

describe("a person's budget of bytes", () => {
  const overHour = { status: 429, body: expect.stringContaining('THREADLOG_USER_BYTES_PER_HOUR') };
  const useUp = async (user) =>
    expect((await (await WAYS['a photo'](user, MIB - 45_000))(user.gateway)).status).toBe(202);

  async function untilRefused(ask) {
    let answer = await ask();
    for (let count = 0; count < 100 && answer.status < 300; count++) answer = await ask();
    expect(answer).toMatchObject(overHour);
  }

  test.each(Object.keys(WAYS))('counts %s, whichever gateway took the rest', async (way) => {
    const user = customer(tight[0]);
    const send = await WAYS[way](user, 50_000);
    await useUp(user);
    const { result, bytes } = await bodiesDuring(() => send(tight[1]));

    expect([result, bytes]).toMatchObject([overHour, 0]);
  });

  test('holds against a race through two gateways, and leaves others and a namesake theirs', async () => {
    const user = customer(tight[0]);
    const sends = await Promise.all(Array.from({ length: 16 }, () => WAYS['a photo'](user, 200_000)));
    const { result, bytes } = await bodiesDuring(() =>
      Promise.all(sends.map((send, at) => send(tight[at % 2]))),
    );

    expect(bytes).toBeLessThan(1.02 * MIB);
    expect(result.filter(({ status }) => status === 429).length).toBeGreaterThanOrEqual(11);
    const { token, headers } = stack.actingFor(user.name, { tenant: 'globex' });
    await useUp(stack.as({ token, headers, gateway: tight[0] }));
  });

  test('is not used by repeats or refusals', async () => {
    const user = customer(tight[0]);
    const [thread_id, content] = [await user.newThread(), stack.world.script(['Read.'], text(300_000))];
    const statuses = [];
    for (const agent of ['default', 'default', 'nobody', 'default', 'nobody', 'default'])
      statuses.push(
        (await user.http('POST', '/api/chat/send', { thread_id, content, agent }, keyed(user, agent))).status,
      );
    expect(statuses).toEqual([202, 202, 400, 202, 400, 202]);
  });

  test('refuses a body before it is sent, and holds up no decision, stop or delete', async () => {
    const user = customer(tight[0]);
    const { thread } = await user.send([[call('refund'), call('refund')]]);
    const [gate] = await user.openGates(thread, 2);
    await useUp(user);
    const headers = {
      ...user.headers,
      authorization: `Bearer ${user.token}`,
      'content-type': 'application/json',
    };
    const post = request(`${tight[1].url}/api/chat/send`, {
      method: 'POST',
      headers: { ...headers, 'content-length': MIB },
    });
    const answer = await new Promise((resolve) => post.once('response', resolve).flushHeaders());
    post.destroy();
    expect(answer.statusCode).toBe(429);
    expect(Number(answer.headers['retry-after'])).toBeGreaterThan(2000);

    await untilRefused(() => user.http('POST', '/api/chat/thread/new'));
    expect((await user.resolve(gate, 'denied')).status).toBe(200);
    expect(await user.ok('POST', '/api/chat/stop', { thread_id: thread })).toEqual({ stopped: true });
    await user.ok('DELETE', `/api/conversations/${thread}`);
  });

  test('for a day is not handed out again by a new gateway', async () => {
    const env = { THREADLOG_USER_BYTES_PER_DAY: String(MIB) };
    const first = await stack.launch('gateway', env);
    const user = customer(first);
    await useUp(user);
    await first.stop();
    const second = await stack.launch('gateway', env);
    const send = await WAYS['a photo'](customer(second, user.name), 100_000);

    expect(await send(second)).toMatchObject({
      status: 429,
      body: expect.stringContaining('THREADLOG_USER_BYTES_PER_DAY'),
    });
  });

  test('lets a backend record far more, but not without end, and an admin send anything', async () => {
    const backend = await stack.user('backend');
    const user = stack.as({ ...backend, gateway: tight[0] });
    const record = () => {
      const event = { type: 'MessageReceived', turnid: randomUUID(), data: { content: text(400_000) } };
      return user.http('POST', `/api/conversations/${randomUUID()}/events`, [event]);
    };
    for (let count = 0; count < 5; count++) expect((await record()).status).toBe(200);
    await useUp(user);
    await untilRefused(record);

    const admin = stack.as({ gateway: tight[0], headers: { authorization: `Bearer ${customer().token}` } });
    expect((await (await WAYS['a photo'](admin, 2 * MIB))(tight[0])).status).toBe(202);
  });

  test('bounds what is parsed for them too, by bytes and by values', async () => {
    const parsedOf = async (body) => {
      const user = customer(tight[0]);
      for (let count = 0; ; count++) {
        const answer = await user.http('POST', '/api/ai-sdk/chat', body);
        if (answer.status !== 400 || count === 10) return [count, answer.body];
      }
    };
    const refusal = expect.stringContaining('THREADLOG_USER_BODY_BYTES_PER_MINUTE');
    expect(await parsedOf({ id: 'chat', messages: [text(3 * MIB)] })).toEqual([2, refusal]);
    expect(await parsedOf({ id: 'chat', messages: Array(200_000).fill({}) })).toEqual([1, refusal]);
  });
});

test('once userBudget is spent, files are refused and not stored, and a repeat is still answered', async () => {
  const user = customer();
  const repeats = [await WAYS['a photo'](user, 1000), WAYS['a photo in a first message'](user, 1000)];
  for (const send of repeats) await send(stack.gateway);
  await user.play(['Two dollars.'], { agent: 'dear' });

  const { result, bytes } = await bodiesDuring(async () => {
    const ways = Object.keys(WAYS).filter((way) => way.startsWith('a photo'));
    return Promise.all(ways.map(async (way) => (await WAYS[way](user, 1000))(stack.gateway)));
  });
  expect([bytes, result]).toMatchObject([
    0,
    Array(4).fill({ status: 402, body: expect.stringContaining('userBudget') }),
  ]);
  for (const send of repeats) expect((await send(stack.gateway)).status).toBe(202);
});

test("the files that useChat names by their paths take their sender's room", async () => {
  const user = customer(tight[0]);
  const { thread, turn } = await user.play(['Seen.'], { images: [image(photo(900_000))] });
  const parts = Array(5).fill({ type: 'file', mediaType: 'image/png', url: turn.files[0].url });

  expect(
    await user.http('POST', '/api/ai-sdk/chat', { id: thread, messages: [uiMessage(...parts)] }),
  ).toMatchObject({
    status: 429,
    body: expect.stringContaining('(THREADLOG_USER_BODY_BYTES)'),
  });
});

test("a person's downloads go eight at a time, and one that is dropped frees its turn", async () => {
  const user = customer();
  const { turn } = await user.play(['Seen.'], { images: [image(photo(9 * MIB))] });
  const [{ url }] = turn.files;
  const headers = { ...user.headers, authorization: `Bearer ${user.token}` };
  let begun = 0;
  const unread = Array.from({ length: 12 }, () =>
    request(user.gateway.url + url, { headers }, () => begun++)
      .on('error', () => {})
      .end(),
  );
  await until(() => begun >= 8);
  // The admin's comes after all twelve, and has a turn of its own.
  await stack.ok('GET', url);
  expect(begun).toBe(8);

  for (const download of unread) download.destroy();
  await user.ok('GET', url);
});

test('stops and other small writes have a rate too', async () => {
  const user = customer(await stack.launch('gateway', { THREADLOG_RATE_LIMIT: '2' }));
  const thread_id = await user.newThread();
  const answers = await Promise.all(
    Array.from({ length: 30 }, () => user.http('POST', '/api/chat/stop', { thread_id })),
  );

  expect(answers.filter(({ status }) => status === 200)).toHaveLength(19);
  expect(answers.find(({ status }) => status === 429).body).toContain('THREADLOG_RATE_LIMIT');
});
