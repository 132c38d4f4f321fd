import { randomUUID } from 'node:crypto';
import { GatewayClient } from '@threadlog/api/client';
import { namedBody } from '@threadlog/log';
import { image, png } from '../support/files';
import { useSignIn } from '../support/identity-provider';
import { clientOf } from '../support/sse';
import { TOKEN } from '../support/stack';
import { until } from '../support/until';
import { call } from '../support/world';

const stack = useSignIn({
  config: {
    tools: { lookup: {}, refund: { approval: true }, job: { wait: 'callback' } },
    agents: { default: {}, guarded: {} },
    extra: `config.agents.guarded.hooks = { onMessage: ({ files }) => (files.length > 0 ? { block: 'No files.' } : undefined) };`,
  },
  env: { THREADLOG_USER_STREAMS: '1' },
});
const run = (body, { as = stack, key } = {}) =>
  as.http('POST', '/api/run', body, key && { headers: { 'idempotency-key': key } });
const conversationCount = async () => (await stack.log.info()).conversations;
const ORDER = { type: 'object', properties: { order: { type: 'integer' } }, required: ['order'] };

/** A prompt whose answer the model holds back until `release`. */
function held() {
  let release;
  const hold = new Promise((resolve) => (release = resolve));
  const content = stack.world.script([{ hold, more: 'At last.' }]);
  return { content, release, asked: () => until(() => stack.world.requestsFor(content).length > 0) };
}

test('it starts a conversation, gives the turn with its calls, and goes on in that conversation', async () => {
  const content = stack.world.script([[call('lookup', { order: 7 }, 'c1')], 'Found.']);
  const { status, body } = await run({ content, images: [image(png())], tools: ['lookup', 'crm_*'] });
  expect(status).toBe(200);
  const [turn] = (await stack.ok('GET', `/api/conversations/${body.thread_id}/state`)).turns;
  expect(turn.files).toHaveLength(1);
  expect(body).toEqual({
    thread_id: body.thread_id,
    turn_id: turn.id,
    state: 'completed',
    response: 'Found.',
    output: null,
    reason: null,
    error: null,
    gates: [],
    calls: [
      {
        id: turn.executions[0].id,
        call_id: 'c1',
        name: 'lookup',
        agent: 'default',
        arguments: { order: 7 },
        status: 'succeeded',
        output: 'lookup done',
      },
    ],
  });
  const next = await clientOf(stack).run(stack.world.script(['{"order": 7}']), { threadId: body.thread_id });
  expect(next).toMatchObject({
    thread_id: body.thread_id,
    response: '{"order": 7}',
    output: null,
    calls: [],
  });
});

test('output comes back parsed, and long numbers stay exact in the schema’s request and in the answer', async () => {
  const content = stack.world.script(['```json\n{"order": 9007199254740993}\n```']);
  const schema = JSON.stringify(ORDER).replace('"integer"', '"integer","maximum":9223372036854775807');
  const body = `{"content": "${content}", "output": ${schema}}`;
  const response = await fetch(`${stack.gateway.url}/api/run`, {
    method: 'POST',
    headers: { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json' },
    body,
  });
  const text = await response.text();
  expect(response.headers.get('content-type')).toMatch(/^application\/json/);
  expect(text).toContain('"output":{"order": 9007199254740993}');
  expect(JSON.parse(text)).toMatchObject({ state: 'completed', output: { order: expect.any(Number) } });
});

test('a repeat is the same turn: it shows the gate, and after the approval the result', async () => {
  const content = stack.world.script([[call('refund', { order: 7 })], '{"order": 7}']);
  const again = () => clientOf(stack).run(content, { output: ORDER, idempotencyKey: 'refund' });
  const paused = await again();
  expect(paused).toMatchObject({
    state: 'paused',
    response: null,
    output: null,
    calls: [{ status: 'paused' }],
  });
  expect(paused.gates).toEqual((await stack.ok('GET', `/api/conversations/${paused.thread_id}/state`)).gates);
  expect(await again()).toEqual(paused);

  const behind = await run({
    content: stack.world.script(['Next.']),
    thread_id: paused.thread_id,
    wait_ms: 0,
  });
  expect(behind).toMatchObject({ status: 202, body: { state: 'queued', gates: [], calls: [] } });
  await stack.resolve(paused.gates[0], 'approved');
  const done = await again();
  expect(done).toMatchObject({
    turn_id: paused.turn_id,
    state: 'completed',
    output: { order: 7 },
    gates: [],
  });
  expect(await run({ content, wait_ms: 0 }, { key: 'refund' })).toMatchObject({ status: 200, body: done });
  expect(stack.world.runsIn(paused.thread_id)).toHaveLength(1);
});

test('a turn that waits for a job rests', async () => {
  const { status, body } = await run({ content: stack.world.script([[call('job')], 'Built.']) });
  expect([status, body.state, body.calls[0].wait]).toEqual([200, 'paused', 'callback']);
});

test("after wait_ms it is a 202, a repeat goes on waiting, and the client's timeout allows for the wait", async () => {
  const { content, release, asked } = held();
  const first = await run({ content, wait_ms: 0 }, { key: 'slow' });
  expect(first).toMatchObject({ status: 202, body: { response: null, output: null, calls: [], gates: [] } });
  await asked();
  const client = new GatewayClient({ url: stack.gateway.url, token: TOKEN, timeoutMs: 200 });
  const waiting = client.run(content, { idempotencyKey: 'slow' });
  expect(await run({ content, wait_ms: 250 }, { key: 'slow' })).toMatchObject({
    status: 202,
    body: { state: 'running' },
  });
  release();
  expect(await waiting).toMatchObject({ turn_id: first.body.turn_id, response: 'At last.' });
});

test('a failed turn says why, but not to an end user', async () => {
  stack.world.handlers.lookup = () => Promise.reject(new Error('db.internal is down'));
  const refuse = (_, response) =>
    response.writeHead(400).end('{"error": {"message": "model.internal says no"}}');
  const content = stack.world.script([[call('lookup')], refuse]);
  const [admins, customers] = await Promise.all([run({ content }), run({ content }, { as: stack.signIn() })]);
  delete stack.world.handlers.lookup;
  expect(admins).toMatchObject({
    status: 200,
    body: {
      state: 'failed',
      reason: 'model_error',
      error: expect.stringContaining('model.internal'),
      calls: [{ error: expect.stringContaining('db.internal') }],
    },
  });
  expect(customers.body).toMatchObject({
    error: 'Something went wrong, and there is no answer.',
    calls: [{ error: 'The call failed.' }],
  });
});

test("a waiting request is one of a person's streams, until its client goes", async () => {
  const ada = stack.signIn();
  const { content, release, asked } = held();
  const leave = new AbortController();
  const left = clientOf(stack, ada.token).run(content, { signal: leave.signal, idempotencyKey: 'k' });
  await asked();
  const before = await conversationCount();
  expect((await run({ content: 'Hi' }, { as: ada })).status).toBe(429);
  expect(await conversationCount()).toBe(before);
  leave.abort();
  await expect(left).rejects.toMatchObject({ name: 'AbortError' });
  await until(async () => (await run({ content, wait_ms: 0 }, { as: ada, key: 'k' })).status === 202);
  release();
  expect((await run({ content }, { as: ada, key: 'k' })).body.response).toBe('At last.');
});

test('a wait ends with a stop, an erasure, or the gateway', async () => {
  const start = async (as = stack) => {
    const thread_id = await stack.newThread();
    const { content, asked } = held();
    const answer = run({ content, thread_id }, { as });
    await asked();
    return { thread_id, answer };
  };
  const [stopped, erased] = await Promise.all([start(), start()]);
  await stack.ok('POST', '/api/chat/stop', { thread_id: stopped.thread_id });
  expect(await stopped.answer).toMatchObject({ status: 200, body: { state: 'stopped' } });
  await stack.ok('DELETE', `/api/conversations/${erased.thread_id}`);
  const { status, body } = await erased.answer;
  expect(status === 404 || body.state === 'stopped').toBe(true);

  let cut;
  await stack.withGateway({}, async (other) => (cut = await start(other)));
  expect(await cut.answer).toMatchObject({ status: 202, body: { thread_id: cut.thread_id } });
});

test('the results of its calls are bounded', async () => {
  stack.world.handlers.lookup = () => 'x'.repeat(60_000);
  const calls = Array.from({ length: 20 }, (_, n) => call('lookup', { n }));
  const { body } = await run({ content: stack.world.script([calls, 'Done.']) });
  delete stack.world.handlers.lookup;
  expect(body.calls.map(({ output }) => output).join('')).toHaveLength(1024 * 1024);
  expect(body.calls.filter(({ truncated }) => truncated)).toHaveLength(3);
});

test('a message that is blocked for its file stays blocked, also when repeated, and the file is not stored', async () => {
  const bytes = png();
  const message = { content: 'Look.', agent: 'guarded', images: [image(bytes)], output: ORDER };
  const { body } = await run(message, { key: 'blocked' });
  expect(body).toMatchObject({ state: 'completed', response: 'No files.', output: null });
  expect((await run(message, { key: 'blocked' })).body).toEqual(body);
  expect((await stack.eventOf(body.thread_id, 'MessageReceived')).data.files).toBeUndefined();
  await expect(stack.log.bodies.getBytes(namedBody(body.thread_id, bytes).ref)).rejects.toThrow();
});

const large = { note: 'x'.repeat(16 * 1024) };
test.each([
  [{ content: ' ' }, 400, /^content/],
  [{ agent: 'nobody' }, 400, /^agent/],
  [{ output: { type: 'nonsense' } }, 400, /^output/],
  [{ output: 'json' }, 422, /^output/],
  [{ output: large }, 413, /^output/],
  [{ page: large }, 413, /^page/],
  [{ metadata: large }, 413, /^metadata/],
  [{ page: [] }, 422, /^page/],
  [{ wait_ms: -1 }, 400, /^wait_ms/],
  [{ replaces: randomUUID() }, 400, /^replaces/],
  [{ thread_id: randomUUID() }, 404, /not found/],
])('a message that is refused leaves no conversation (%#)', async (fields, status, message) => {
  const before = await conversationCount();
  expect(await run({ content: 'Hi', ...fields })).toMatchObject({
    status,
    body: expect.stringMatching(message),
  });
  expect(await conversationCount()).toBe(before);
});
