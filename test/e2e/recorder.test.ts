import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { START } from '@threadlog/log';
import { deriveId } from '@threadlog/events';
import { recordTurn } from '@threadlog/sdk';
import { JSON_LIMITS } from '@threadlog/turn';
import { Conversations } from '../../apps/gateway/src/conversations/conversations';
import { plan } from '../../apps/gateway/src/recording/plan';
import { readFacts } from '../../apps/gateway/src/recording/read-facts';
import { Recorder } from '../../apps/gateway/src/conversations/recorder';
import { evolve, NOTHING_RECORDED } from '../../apps/gateway/src/recording/recording';
import { parseRequest } from '../../apps/gateway/src/recording/request';
import { TOKEN, useStack } from '../support/stack';
import { appendTo } from '../support/subscribers';
import { latch, until } from '../support/until';
import { call } from '../support/world';
import fc from 'fast-check';

const stack = useStack({ config: { tools: { lookup: {} } } });
let id;
beforeEach(() => (id = randomUUID()));

const post = (body, options) => stack.http('POST', `/api/conversations/${id}/events`, body, options);
const record = (body, options) => stack.ok('POST', `/api/conversations/${id}/events`, body, options);
const types = async () => (await stack.events(id)).map(({ type }) => type);
const sdk = (options) =>
  recordTurn({ url: stack.gateway.url, token: TOKEN, conversationId: id, message: 'Hi', ...options });

const T0 = Date.parse('2026-03-01T09:00:00Z');
const flat = (type, fields) => ({
  executionId: 'run-1',
  nodeId: 'support',
  timestamp: T0,
  provider: 'acme',
  model: 'm1',
  type,
  ...fields,
});
const chunk = (text) => flat('chunk', { chunk: text });
const start = (toolCallId, toolArgs, more) =>
  flat('tool_start', { tool: { toolCallId, toolName: 'lookup', toolArgs, ...more } });
const end = (toolCallId, toolResult, more) => flat('tool_end', { tool: { toolCallId, toolResult, ...more } });
const usage = flat('usage', {
  usage: { inputTokens: 10, outputTokens: 5, totalTokens: 15, cachedTokens: 2 },
});
const done = flat('done');

const TURN = [
  chunk('Let me look.'),
  start('a', { order: 7 }),
  start('b', '{"order": 8}'),
  usage,
  flat('tool_error', { tool: { toolCallId: 'b', toolError: 'No order 8.' } }),
  { ...end('a', { status: 'shipped' }), timestamp: T0 + 40 },
  chunk('It has '),
  chunk('shipped.'),
  { ...usage, timestamp: T0 + 50 },
  done,
];
const CALLS = [
  { name: 'lookup', tool_call_id: 'a', result_preview: '{"status":"shipped"}' },
  { name: 'lookup', tool_call_id: 'b', error: 'No order 8.' },
];

async function results() {
  await stack.settled(id);
  const sql =
    'SELECT input_params, output_result FROM tool_executions WHERE conversation_id = $1 ORDER BY call_order';
  return (await stack.sql(sql, [id])).map((row) => [row.input_params, row.output_result]);
}

test.each([
  ['in one request', [TURN]],
  ['one at a time', TURN.map((event) => [event])],
])('flat events %s become a turn, and every request may be repeated', async (_, batches) => {
  const bodies = batches.map((events, index) => ({
    events,
    ...(index === 0 && { message: 'Where is it?' }),
  }));
  for (const body of bodies) await Promise.all([record(body), record(body)]);
  for (const body of bodies) expect(await record(body)).toMatchObject({ conversation_id: id, appended: 0 });

  expect(await stack.settled(id)).toMatchObject([
    { state: 'Completed', user_input: 'Where is it?', response: 'It has shipped.' },
  ]);
  expect(await stack.storedCalls(id)).toEqual([CALLS]);
  expect((await results()).map(([input]) => input)).toEqual([{ order: 7 }, { order: 8 }]);
  expect((await stack.eventOf(id, 'ActionExecuted')).data).toMatchObject({
    duration_ms: 40,
    agent: 'support',
  });
  expect((await stack.eventOf(id, 'ThreadCompleted')).data).toEqual({
    response: 'It has shipped.',
    usage: { input_tokens: 20, output_tokens: 10, cache_read_tokens: 4, cache_write_tokens: 0 },
    cost_usd: null,
  });
  expect(await stack.events(id, 'StepCompleted')).toHaveLength(batches.length === 1 ? 2 : 7);
});

test("events in the log's form need only the listed fields, and the engine can go on from them", async () => {
  const turnid = randomUUID();
  const result = {
    type: 'ActionExecuted',
    turnid,
    data: { call_id: 'c1', action_name: 'lookup', output: 'found' },
  };
  for (const event of [
    { type: 'MessageReceived', turnid, data: { content: 'Find it' } },
    { type: 'ThreadStarted', turnid, data: { agent: 'mine' } },
    {
      type: 'ActionStarted',
      turnid,
      data: { call_id: 'c1', action_name: 'lookup', arguments: { q: 1 }, attempt: 1 },
    },
    [result, result],
    { type: 'ThreadCompleted', turnid, data: { response: 'Found.' } },
  ]) {
    expect(await record(event)).toMatchObject({ turn_id: turnid });
  }
  expect(stack.world.runsIn(id)).toEqual([]);

  const { prompt } = await stack.play([[call('lookup', {}, 'c1')], 'Again.'], { thread: id });
  expect(stack.world.requestsFor(prompt)[0].messages).toMatchObject([
    { role: 'user', content: 'Find it' },
    { role: 'assistant', tool_calls: [{ id: 'c1', function: { name: 'lookup', arguments: '{"q":1}' } }] },
    { role: 'tool', tool_call_id: 'c1', content: 'found' },
    { role: 'assistant', content: 'Found.' },
    { role: 'user', content: prompt },
  ]);
  await record([start('c1'), end('c1', 'third'), done]);
  await stack.settled(id);
  const ids = (await stack.storedCalls(id)).map((calls) =>
    calls.map(({ tool_call_id }) => tool_call_id).join(),
  );
  expect(ids).toEqual(['c1', expect.stringMatching(/^c\w{8}$/), expect.stringMatching(/^c\w{8}$/)]);
  expect(new Set(ids).size).toBe(3);
});

const [x, y] = [{ toolExecutionId: 'x' }, { toolExecutionId: 'y' }];
test.each([
  [
    'a start and a result delivered twice are one call',
    [start('0', 1), start('0', 1), end('0', 'a'), end('0', 'a')],
    [[1, 'a']],
  ],
  ['of two results the last counts', [start('0', 1), end('0', 'a'), end('0', 'b')], [[1, 'b']]],
  [
    'fault 5: an id used again after its result is a new call',
    [start('0', 1), end('0', 'a'), start('0', 1), end('0', 'a')],
    [
      [1, 'a'],
      [1, 'a'],
    ],
  ],
  [
    'fault 5: two open calls with one id are told apart by their arguments',
    [start('0', 1), start('0', 2), end('0', 'b', { toolArgs: 2 }), end('0', 'a')],
    [
      [1, 'a'],
      [2, 'b'],
    ],
  ],
  [
    'toolExecutionId settles what is a repeat',
    [
      start('0', 1, x),
      start('0', 1, y),
      end('0', 'b', y),
      end('0', 'a', x),
      start('0', 1, x),
      end('0', 'a', x),
    ],
    [
      [1, 'a'],
      [1, 'b'],
    ],
  ],
  ['a result needs no start', [end('0', 'a', { toolName: 'lookup', toolArgs: 1 })], [[1, 'a']]],
  ['a call with no result still shows', [start('0', 1)], [[1, null]]],
])('%s', async (_, events, expected) => {
  await record([...events, done]);
  expect(await results()).toEqual(expected);
  id = randomUUID();
  for (const [index, event] of [...events, done].entries()) await record({ ...event, timestamp: T0 + index });
  expect(await results()).toEqual(expected);
});

test('a request that broke off after any append adds exactly the rest when it is tried again', () => {
  const anyEvent = fc.constantFrom(
    ...[chunk('a'), usage, start('0', 1), start('0', 2), start('1', 1, x), start('1', 1, y)],
    ...[end('0', 'a'), end('0', 'b'), end('1', 'a', x), end('1', 'a', y)].map((event) => ({
      ...event,
      tool: { ...event.tool, toolName: 'lookup' },
    })),
  );
  const property = fc.property(
    fc.array(anyEvent, { maxLength: 12, size: 'max' }),
    fc.boolean(),
    (events, ends) => {
      const request = parseRequest({
        message: 'Hi',
        events: [chunk('a'), ...events, ...(ends ? [done] : [])],
      });
      const facts = readFacts(request, { conversationId: id, requestKey: 'key', now: T0 });
      const after = (stored) =>
        plan(id, stored.reduce(evolve, NOTHING_RECORDED), facts).entries.flatMap(({ event }) => event ?? []);
      const whole = after([]);
      expect(new Set(whole.map((event) => event.id)).size).toBe(whole.length);
      for (let cut = 1; cut <= whole.length; cut++)
        expect(after(whole.slice(0, cut))).toEqual(whole.slice(cut));
    },
  );
  fc.assert(property, { seed: 4, numRuns: 100 });
});

test('Idempotency-Key tells two equal requests from a retry', async () => {
  for (const key of ['1', '2', '2']) await record(chunk('ha'), { headers: { 'idempotency-key': key } });
  await record(done);
  expect(await stack.settled(id)).toMatchObject([{ user_input: '', response: 'haha' }]);
});

test('fault 18: a turn that fails keeps its calls and its text, and writes no v1 row', async () => {
  await record([start('a'), end('a', 'ok'), chunk('So'), flat('error', { error: 'Overloaded.' }), done]);
  expect(await stack.settled(id)).toMatchObject([
    { state: 'Failed', tool_calls: [{ result_preview: 'ok' }] },
  ]);
  expect((await stack.eventOf(id, 'ThreadFailed')).data).toMatchObject({
    error: 'Overloaded.',
    partial_text: 'So',
  });
  expect(await stack.rows(id)).toEqual([]);
});

test('a turn cannot start beside another, and a message waits for a recorded turn to end', async () => {
  const hold = latch();
  await stack.log.append({
    conversationId: id,
    userId: 'admin',
    after: START,
    source: 'cli',
    draft: { type: 'ConversationStarted', data: {} },
  });
  const { turnId } = await stack.send([{ text: 'First.', hold }], { thread: id });
  await stack.eventOf(id, 'ThreadStarted');
  expect(await post([chunk('x')])).toMatchObject({ status: 409, body: expect.stringContaining(turnId) });
  expect(await post({ turn_id: turnId, events: [done] })).toMatchObject({ status: 409 });
  hold.open();
  await stack.settled(id);

  await record([chunk('Second.')]);
  await stack.send(['Third.'], { thread: id });
  await record([done]);
  expect((await stack.settled(id)).map(({ response }) => response)).toEqual(['First.', 'Second.', 'Third.']);
});

test('fault 7: after a stop, a result is kept for audit and anything else is refused', async () => {
  await record([start('a')]);
  await stack.ok('POST', '/api/chat/stop', { thread_id: id });
  await stack.eventOf(id, 'ThreadStopped');
  await record([end('a', 'late')]);
  expect(await post([done])).toMatchObject({ status: 409, body: expect.stringContaining('was stopped') });
  expect((await types()).slice(-3)).toEqual(['ActionFailed', 'ThreadStopped', 'ActionResultLate']);
});

test('a stop closes the open calls of every recorded step', async () => {
  await record([start('a')]);
  await record([start('b')]);
  await stack.ok('POST', '/api/chat/stop', { thread_id: id });
  await stack.eventOf(id, 'ThreadStopped');
  expect((await stack.events(id, 'ActionFailed')).map(({ data }) => data.call_id)).toEqual(['a', 'b']);
});

const logged = (type, data) => ({ type, turnid: 'turn', data });
const reference = { key: 'other/1', bytes: 1, sha256: '' };
test.each([
  [422, 'events[1].tool.toolName', flat('tool_start', { tool: { toolCallId: 'a' } })],
  [422, 'events[1].chunk', flat('chunk', { chunk: 7 })],
  [422, 'events[1].executionId', { type: 'done' }],
  [422, 'events[1].turnid', { type: 'ThreadStarted' }],
  [422, 'events[1]: toolName', end('never-started', 'x')],
  [400, 'events[1].timestamp', { ...done, timestamp: 'yesterday' }],
  [400, 'events[1].usage.inputTokens', flat('usage', { usage: { inputTokens: -1 } })],
  [400, 'events[1].type', logged('GatePaused', {})],
  [400, 'events[1].type', logged('ConversationErased', {})],
  [400, 'events[1].type', logged('V1RowImported', {})],
  [
    422,
    'events[1].data.output_ref',
    logged('ActionExecuted', { call_id: 'a', output: '', output_ref: reference }),
  ],
  [422, 'events[1].data.data_ref', logged('ThreadCompleted', { data_ref: reference })],
  [413, 'events[1].tool.toolArgs', start('a', 'x'.repeat(JSON_LIMITS.bytes + 1))],
  [409, 'events[1]: turn', { ...done, executionId: 'another' }],
])('%i names %s, and nothing of the request is stored', async (status, field, bad) => {
  expect(await post([chunk('fine'), bad])).toMatchObject({ status, body: expect.stringContaining(field) });
  expect(await types()).toEqual([]);
});

test("another user's conversation and an erased one are not found, and a derived id cannot be taken", async () => {
  await record([chunk('mine')]);
  const facts = readFacts(parseRequest([done]), { conversationId: id, requestKey: 'key', now: T0 });
  const recorder = new Recorder(stack.log, new Conversations(stack.log));
  await expect(recorder.record({ userId: 'bob', admin: false }, id, facts)).rejects.toMatchObject({
    status: 404,
  });
  await appendTo(stack.log, id, { type: 'ConversationErased', data: {} });
  expect((await post([done])).status).toBe(404);
  id = deriveId('assistant', 'bob', 0);
  expect([(await post([done])).status, await types()]).toEqual([400, []]);
});

test('faults 12 and 13: a large output is kept whole, and odd characters exactly', async () => {
  const [large, odd] = ['é'.repeat(2_500_000), 'a\u0000b\ud800'];
  await record([start('a'), end('a', large), start('b'), end('b', odd)]);
  expect(await record([end('a', large), done])).toMatchObject({ appended: 1 });
  const [first, second] = await stack.events(id, 'ActionExecuted');
  expect((await stack.log.bodies.get(first.data.output_ref)) === large).toBe(true);
  expect(second.data.output).toBe(odd);
  expect(await stack.settled(id)).toMatchObject([{ state: 'Completed' }]);
});

test("a call's start has its arguments also as text, where parsing rounds a number", async () => {
  const rounded = [
    '{"order":1234567890123456789}',
    '{"ids":[-9007199254740993]}',
    '{"rate":0.12345678901234567891}',
  ];
  const exact = ['{"order":7}', '{"order":"1234567890123456789"}', '{"order":1234567890123456789'];
  await record([...rounded, ...exact].map((args, index) => start(`c${index}`, args)));
  const starts = await stack.events(id, 'ActionStarted');
  expect(starts.map(({ data }) => data.arguments_text)).toEqual([
    ...rounded,
    undefined,
    undefined,
    undefined,
  ]);
});

test("the SDK's callbacks show chunks live, and store each step's text once", async () => {
  const deltas = [];
  const stopListening = stack.log.bus.onDeltas('admin', (delta) => deltas.push(delta));
  await stack.log.broker.nats.flush();
  const { onChunk, onReasoning, onToolStart, onToolEnd, onUsage, onDone, flush } = sdk({
    provider: 'acme',
    model: 'm1',
  });
  onReasoning('Hmm.');
  onToolStart({ toolCallId: 'a', toolName: 'lookup', toolArgs: {} });
  onToolEnd({ toolCallId: 'a', toolResult: { ok: true } });
  for (const text of ['ha', 'ha', '!']) await (onChunk(text), flush());
  await until(() => deltas.length === 4);
  onUsage({ inputTokens: 3, outputTokens: 2, costUsd: '0.5' });
  await onDone();

  expect(await stack.settled(id)).toMatchObject([{ user_input: 'Hi', response: 'haha!' }]);
  const steps = (await stack.events(id, 'StepCompleted')).map(({ data }) => data);
  expect(steps).toMatchObject([
    { iteration: 1, reasoning: [{ text: 'Hmm.' }], calls: [{ call_id: 'a' }] },
    { iteration: 2, text: 'haha!', provider: 'acme', model: 'm1', cost_usd: '0.5' },
  ]);
  expect(deltas.map(({ step_id, offset, text }) => [step_id, offset, text])).toEqual([
    [steps[0].step_id, 0, 'Hmm.'],
    ...[
      [0, 'ha'],
      [2, 'ha'],
      [4, '!'],
    ].map((piece) => [steps[1].step_id, ...piece]),
  ]);
  stopListening();
});

test('the SDK sends again a request whose answer was lost, and nothing is stored twice', async () => {
  let requests = 0;
  const lossy = createServer(async (request, response) => {
    const headers = { 'idempotency-key': request.headers['idempotency-key'] };
    const { status } = await post(await readText(request), { headers });
    if (requests++ % 2 === 0) response.destroy();
    else response.writeHead(status).end();
  });
  await once(lossy.listen(0, '127.0.0.1'), 'listening');
  try {
    const turn = sdk({ url: `http://127.0.0.1:${lossy.address().port}` });
    for (const event of TURN) await (turn.record(event), turn.flush());
  } finally {
    lossy.close().closeAllConnections();
  }
  expect(requests).toBe(2 * TURN.length);
  expect(await stack.settled(id)).toMatchObject([{ response: 'It has shipped.' }]);
  expect(await stack.storedCalls(id)).toEqual([CALLS]);
});

test('a turn that the SDK cannot record says so once, and does not block its conversation', async () => {
  const failures = [];
  const turn = sdk({ onFailure: (error) => failures.push(error.status) });
  await turn.flush();
  turn.onToolStart({ toolCallId: 'a' });
  await expect(turn.onDone()).rejects.toThrow('toolName');
  expect(failures).toEqual([422]);

  const next = sdk();
  next.onChunk('Half');
  await next.onAbort();
  expect(await stack.settled(id)).toMatchObject([
    { state: 'Failed' },
    { state: 'Interrupted', response: 'Half' },
  ]);
});
