import { randomUUID } from 'node:crypto';
import { TOKEN, useStack } from '../support/stack';
import { until } from '../support/until';
import { call } from '../support/world';

const stack = useStack({
  apart: ['engine'],
  config: { tools: { price: {} }, agents: { default: {}, once: { maxSteps: 1 } } },
});

test('with no active thread history is 404, and a send goes to the assistant conversation', async () => {
  expect((await stack.http('GET', '/api/chat/history')).status).toBe(404);
  await stack.ok('POST', '/api/chat/send', { content: stack.world.script(['Hello.']) });

  const { assistant_thread, threads, active_thread } = await stack.ok('GET', '/api/chat/threads');
  expect(assistant_thread).toMatchObject({ id: active_thread, thread_type: 'assistant', turn_count: 1 });
  expect(threads).toEqual([]);
  expect((await stack.ok('GET', '/api/chat/history')).thread_id).toBe(active_thread);
});

test('a new thread is active, readable at once, and listed with its title', async () => {
  const created = await stack.ok('POST', '/api/chat/thread/new', '');
  expect(await stack.history(created.id.toUpperCase())).toEqual({
    thread_id: created.id,
    turns: [],
    has_more: false,
  });
  const listed = await stack.ok('GET', '/api/chat/threads');
  expect([listed.threads[0], listed.active_thread]).toEqual([created, created.id]);

  await stack.play(['Hi.'], { thread: created.id, prompt: '🙂'.repeat(101) });
  expect((await stack.ok('GET', '/api/chat/threads')).threads[0]).toMatchObject({
    state: 'Idle',
    turn_count: 1,
    title: '🙂'.repeat(100),
  });
});

test.each([
  ['GET', '/api/chat/threads'],
  ['GET', `/api/chat/history?token=${TOKEN}`],
  ['POST', '/api/chat/thread/new'],
  ['POST', '/api/chat/send'],
  ['GET', '/api/gates'],
])('%s %s needs a bearer token', async (method, path) => {
  for (const token of [null, 'wrong'])
    expect((await stack.http(method, path, undefined, { token })).status).toBe(401);
});

test('the scheme may be in any case', async () => {
  expect(
    (await stack.http('GET', '/api/gates', undefined, { headers: { authorization: `bEARER ${TOKEN}` } }))
      .status,
  ).toBe(200);
});

describe('a bad request names its field and appends nothing', () => {
  const id = randomUUID();
  const deep = `{"content":"a","x":${'['.repeat(200)}${']'.repeat(200)}}`;
  beforeAll(() => until(async () => (await stack.engine.metric('threadlog_active_threads')) === 0));

  test.each([
    ['/api/chat/send', {}, 422, 'content'],
    ['/api/chat/send', { content: 7 }, 422, 'content'],
    ['/api/chat/send', [], 422, 'content'],
    ['/api/chat/send', { content: ' ' }, 400, 'content'],
    ['/api/chat/send', { content: 'x'.repeat(2 ** 20 + 1) }, 413, 'content'],
    ['/api/chat/send', { content: 'a', thread_id: '*' }, 400, 'thread_id'],
    ['/api/chat/send', { content: 'a', thread_id: 1 }, 422, 'thread_id'],
    ['/api/chat/send', { content: 'a', thread_id: id }, 404, 'Thread'],
    ['/api/chat/send', { content: 'a', agent: 'constructor' }, 400, 'agent'],
    ['/api/chat/send', { content: 'a', tools: ['a', 7] }, 422, 'tools[1]'],
    ['/api/chat/approval', { request_id: id, action: 7 }, 422, 'action'],
    ['/api/chat/send', { content: 'a', images: [{}] }, 422, 'images[0].data'],
    ['/api/chat/send', { content: 'a', attachments: [{}] }, 422, 'attachments[0].mime_type'],
    ['/api/chat/send', '{"content":', 400, 'JSON'],
    ['/api/chat/send', deep, 400, '128 levels'],
    ['/api/chat/approval', { action: 'approve' }, 422, 'request_id'],
    ['/api/chat/approval', { request_id: 'g1', action: 'approve' }, 400, 'request_id'],
    ['/api/chat/approval', { request_id: id, action: 'maybe' }, 400, 'action'],
    ['/api/chat/gate/resolve', { request_id: id, resolution: 'approved', always: 'yes' }, 422, 'always'],
    ['/api/chat/gate/resolve', { request_id: id, resolution: 'approved', arguments: [] }, 422, 'arguments'],
    ['/api/chat/stop', {}, 422, 'thread_id'],
    ['/api/chat/history?thread_id=1', undefined, 400, 'thread_id'],
    [`/api/chat/history?thread_id=${id}`, undefined, 404, 'Thread'],
    ['/api/chat/history?limit=0', undefined, 400, 'limit'],
    ['/api/chat/history?limit=1&limit=2', undefined, 400, 'limit'],
    ['/api/chat/history?before=2026-02-30T00:00:00Z', undefined, 400, 'before'],
    ['/api/gates?cursor=x', undefined, 400, 'cursor'],
  ])('%# %s', async (path, body, status, field) => {
    const before = await stack.log.info();
    const answer = await stack.http(body === undefined ? 'GET' : 'POST', path, body);

    expect(answer).toMatchObject({ status, body: expect.stringContaining(field) });
    expect(answer.headers.get('content-type')).toBe('text/plain; charset=utf-8');
    expect(await stack.log.info()).toEqual(before);
  });
});

test('a body that is not JSON is 415', async () => {
  const answer = await stack.http('POST', '/api/chat/send', 'content=a', {
    headers: { 'content-type': 'text/plain' },
  });
  expect(answer.status).toBe(415);
});

test('a repeated Idempotency-Key is one message, also after a restart and a change of active thread', async () => {
  const thread = await stack.newThread();
  const content = stack.world.script(['Once.']);
  const send = (body) =>
    stack.http('POST', '/api/chat/send', body, { headers: { 'idempotency-key': 'order 7 > *' } });
  const racing = await Promise.all([send({ content }), send({ content })]);
  await stack.settled(thread);
  await stack.engine.kill();
  await stack.run('engine');
  await stack.newThread();

  expect(racing[0].status).toBe(202);
  expect([racing[1].body, (await send({ content })).body]).toEqual([racing[0].body, racing[0].body]);
  expect((await send({ content: 'another' })).status).toBe(409);
  expect(await stack.events(thread, 'MessageReceived')).toHaveLength(1);
});

test('paging with every limit from 1 to 10 lists each turn once and whole', async () => {
  const thread = await stack.newThread();
  const withTool = () => [[call('price')], 'Priced.'];
  await stack.play(withTool(), { thread });
  await stack.play(withTool(), { thread, agent: 'once' });
  await stack.play(['Text.'], { thread });
  await stack.send([() => new Promise(() => {})], { thread });
  await until(async () => (await stack.ok('POST', '/api/chat/stop', { thread_id: thread })).stopped);
  await stack.play(withTool(), { thread });
  await stack.play(withTool(), { thread, agent: 'once' });
  await stack.play(withTool(), { thread });
  const unnumbered = (turns) => turns.map((turn) => ({ ...turn, turn_number: 0 }));
  const all = await stack.settled(thread);
  expect(all.map(({ state }) => state[0]).join('')).toBe('CFCICFC');

  for (let limit = 1; limit <= 10; limit++) {
    let page = await stack.history(thread, `&limit=${limit}`);
    const seen = [...page.turns];
    while (page.has_more) {
      page = await stack.history(
        thread,
        `&limit=${limit}&before=${encodeURIComponent(page.oldest_timestamp)}`,
      );
      expect(page.turns[0].turn_number).toBe(0);
      seen.unshift(...page.turns);
    }
    expect(unnumbered(seen)).toEqual(unnumbered(all));
  }
  const midTurn = await stack.history(thread, `&before=${all[0].completed_at}`);
  expect(midTurn.turns).toEqual([all[0]]);
});
