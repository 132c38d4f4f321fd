import { randomBytes, randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { mkdirSync, symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { GatewayClient, recordTurn } from '@threadlog/sdk';
import { Receiver, treeOf } from '../support/otlp';
import { TOKEN, useStack } from '../support/stack';
import { until } from '../support/until';
import { call } from '../support/world';

const price = { input: 1000, output: 2000 };
const stack = useStack({
  config: {
    tools: { look: {}, fail: {}, refund: { approval: true }, ask: { wait: 'client' } },
    agents: { default: { price, members: ['clerk'] }, clerk: { price } },
  },
  env: { THREADLOG_RATE_LIMIT: '0' },
});

let receiver;
let name;
let exporters;
beforeEach(async () => {
  receiver = await new Receiver().start();
  [name, exporters] = [`otel-${randomUUID()}`, []];
});
afterEach(async () => {
  await Promise.all(exporters.map((exporter) => exporter.kill()));
  receiver.stop();
});

function spawn(args = [], env = {}) {
  const otlp = { OTEL_EXPORTER_OTLP_ENDPOINT: receiver.url, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' };
  exporters.push(stack.spawn(['otel', '--name', name, ...args], { ...otlp, ...env }));
  return exporters.at(-1);
}
async function start(args, env) {
  const exporter = spawn(args, env);
  await until(() => exporter.logs.some(({ msg }) => msg === 'Exporting traces'));
  return exporter;
}
const spansOf = ({ turnId }) => until(() => receiver.spansOf(turnId));
const hex = (bytes) => randomBytes(bytes).toString('hex');
const refuse = (_body, response) => response.writeHead(400).end('{"error":{"message":"PRIVATE"}}');

test('a turn with a member and a gate is one trace, though the exporter dies at the gate', async () => {
  const first = await start([], { OTEL_SERVICE_NAME: 'desk', OTEL_RESOURCE_ATTRIBUTES: 'team=care' });
  const refund = call('refund');
  const task = stack.world.script([[refund], 'Refunded.']);
  const sent = await stack.send([[call('look')], [call('clerk', { task })], 'Done.']);
  const [gate] = await stack.openGates(sent.thread);
  await first.kill();
  await stack.resolve(gate, 'approved');
  await stack.settled(sent.thread);
  await start([], { OTEL_SERVICE_NAME: 'desk', OTEL_RESOURCE_ATTRIBUTES: 'team=care' });

  const spans = await spansOf(sent);
  expect(treeOf(spans)).toEqual([
    'invoke_agent default',
    '  chat scripted',
    '  execute_tool look',
    '  chat scripted',
    '  execute_tool clerk',
    '    invoke_agent clerk',
    '      chat scripted',
    '      execute_tool refund',
    '      chat scripted',
    '  chat scripted',
  ]);
  const distinct = (field) => new Set(spans.map((span) => span[field])).size;
  expect([spans.length, distinct('spanId'), distinct('traceId')]).toEqual([10, 10, 1]);

  const events = await stack.events(sent.thread);
  const times = (type) => events.filter((event) => event.type === type).map(({ time }) => Date.parse(time));
  const named = (wanted) => spans.filter((span) => span.name === wanted);
  expect(spans[0]).toMatchObject({
    start: times('ThreadStarted')[0],
    end: times('ThreadCompleted')[0],
    resource: { 'service.name': 'desk', team: 'care' },
    attributes: {
      'gen_ai.operation.name': 'invoke_agent',
      'gen_ai.agent.name': 'default',
      'gen_ai.conversation.id': sent.thread,
      'threadlog.usage.input_tokens': 50,
      'threadlog.cost_usd': 0.1,
      'threadlog.outcome': 'completed',
    },
  });
  expect(named('invoke_agent clerk')[0].attributes).toMatchObject({
    'threadlog.usage.output_tokens': 10,
    'threadlog.cost_usd': 0.04,
  });
  const chats = named('chat scripted');
  const [looked, refunded, delegated] = times('ActionExecuted');
  expect(chats.map(({ start }) => start)).toEqual([
    spans[0].start,
    looked,
    times('ActionStarted')[1],
    refunded,
    delegated,
  ]);
  expect(chats.map(({ end }) => end)).toEqual(times('StepCompleted'));
  expect(chats[0]).toMatchObject({
    kind: 3,
    attributes: {
      'gen_ai.request.model': 'scripted',
      'gen_ai.usage.input_tokens': 10,
      'gen_ai.usage.cost': 0.02,
      'threadlog.cost_usd': 0.02,
    },
  });
  const [[paused], [resolved]] = [times('GatePaused'), times('GateResolved')];
  expect(named('execute_tool refund')[0]).toMatchObject({
    start: paused,
    end: refunded,
    events: [
      ['gate_opened', paused],
      ['gate_closed', resolved],
    ],
    attributes: {
      'gen_ai.tool.call.id': refund.id,
      'threadlog.gate.wait_ms': resolved - paused,
      'threadlog.gate.resolution': 'approved',
    },
  });
});

test('a turn that is exported again has the same spans, and an import and a fork have none', async () => {
  const before = await stack.play(['Earlier.']);
  await start();
  writeFileSync(
    join(stack.dir, 'chat.json'),
    '[{"role":"user","content":"Hi"},{"role":"assistant","content":"Hello"}]',
  );
  const [imported] = JSON.parse((await stack.cli(['import', 'chat.json', '--json'])).stdout).conversations;
  const { thread_id: thread } = await stack.ok('POST', `/api/conversations/${imported}/fork`, {});
  const played = await stack.play([[call('look')], 'Done.'], { thread });
  const once = await spansOf(played);
  expect(receiver.spans.splice(0)).toEqual(once);

  name = `again-${randomUUID()}`;
  await start(['--from', 'beginning']);
  expect(await spansOf(played)).toEqual(once);
  expect(await spansOf(before)).toHaveLength(2);
});

describe('traceparent', () => {
  const header = (traceId, flags = '01') => `00-${traceId}-00f067aa0ba902b7-${flags}`;

  test("puts the turn in the caller's trace, and reaches tools, also a member's", async () => {
    await start();
    const traceId = hex(16);
    const headers = { traceparent: header(traceId), tracestate: 'acme=1' };
    const task = stack.world.script([[call('look')], 'Looked.']);
    const played = await stack.as({ headers }).play([[call('clerk', { task })], 'Done.']);
    const spans = await spansOf(played);
    expect(treeOf(spans, '00f067aa0ba902b7')).toHaveLength(8);
    expect(spans.map((span) => [span.traceId, span.traceState])).toEqual(
      spans.map(() => [traceId, 'acme=1']),
    );
    const { spanId } = spans.find((span) => span.name === 'execute_tool look');
    expect(stack.world.runsIn(played.thread)).toMatchObject([
      { ...headers, callTraceparent: `00-${traceId}-${spanId}-01` },
    ]);
  });

  const message = { id: 'm', role: 'user' };
  test.each([
    ['agent steps', (id, content) => [`/api/conversations/${id}/messages`, { content }]],
    [
      'useChat',
      (id, text) => ['/api/ai-sdk/chat', { id, messages: [{ ...message, parts: [{ type: 'text', text }] }] }],
    ],
    [
      'AG-UI',
      (threadId, content) => ['/api/ag-ui', { threadId, runId: 'r', messages: [{ ...message, content }] }],
    ],
    [
      'the recorder',
      (id, content) => [
        `/api/conversations/${id}/events`,
        { turn_id: randomUUID(), message: content, events: [{ type: 'done' }] },
      ],
    ],
  ])('is kept by %s', async (_name, request) => {
    const [thread, traceparent] = [await stack.newThread(), header(hex(16))];
    await stack.ok('POST', ...request(thread, stack.world.script(['Hi.'])), { headers: { traceparent } });
    expect((await stack.eventOf(thread, 'MessageReceived')).data).toMatchObject({ traceparent });
  });

  test.each([
    [header('a'.repeat(32)), header('a'.repeat(32))],
    [`cc-${'a'.repeat(32)}-00f067aa0ba902b7-01-more`, header('a'.repeat(32))],
    [header('0'.repeat(32)), undefined],
    ['nonsense', undefined],
  ])('%s from the client is stored as %s', async (traceparent, stored) => {
    const client = new GatewayClient({ url: stack.gateway.url, token: TOKEN });
    const threadId = await stack.newThread();
    await client.send(stack.world.script(['Hi.']), { threadId, traceparent });
    expect((await stack.eventOf(threadId, 'MessageReceived')).data.traceparent).toBe(stored);
  });

  test('that is not sampled keeps its turn out', async () => {
    await start();
    const unsampled = await stack.as({ headers: { traceparent: header(hex(16), '00') } }).play(['Hi.']);
    await spansOf(await stack.play(['Hi.'], { thread: unsampled.thread }));
    expect(receiver.spansOf(unsampled.turnId)).toBeUndefined();
  });

  test("that is not sampled does not keep an end user's turn out", async () => {
    await start();
    const traceId = hex(16);
    const headers = { 'threadlog-user': 'ada', traceparent: header(traceId, '00') };
    const spans = await spansOf(await stack.as({ headers }).play(['Hi.']));
    expect(new Set(spans.map((span) => span.traceId))).toEqual(new Set([traceId]));
  });
});

describe('content', () => {
  async function playPrivateTurns() {
    stack.world.handlers.look = () => 'PRIVATE result';
    stack.world.handlers.fail = () => Promise.reject(new Error('PRIVATE error'));
    const asked = [call('look', { q: 'PRIVATE' }), call('fail'), call('refund')];
    const sent = await stack.send([asked, 'PRIVATE reply'], { prompt: 'PRIVATE message' });
    await stack.resolve((await stack.openGates(sent.thread))[0], 'denied', { reason: 'PRIVATE' });
    const failed = await stack.play([refuse], { thread: sent.thread });
    const spans = [...(await spansOf(sent)), ...(await spansOf(failed))];
    return (wanted) => spans.filter((span) => span.name === wanted);
  }

  test('stays out, and failures show by their kind', async () => {
    await start();
    const named = await playPrivateTurns();
    expect(receiver.requests.map(({ body }) => body).join()).not.toContain('PRIVATE');
    const failures = [
      named('execute_tool fail')[0],
      named('execute_tool refund')[0],
      named('invoke_agent default')[1],
      named('chat scripted').at(-1),
    ];
    expect(failures.map(({ status, attributes }) => [status.code, attributes['error.type']])).toEqual([
      [2, 'error'],
      [2, 'denied'],
      [2, 'model_error'],
      [2, 'refused'],
    ]);
  });

  test.each([
    [['--content'], {}],
    [[], { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true' }],
  ])('is exported with %j and %j', async (args, env) => {
    await start(args, env);
    const named = await playPrivateTurns();
    const [{ attributes }] = named('invoke_agent default');
    expect(JSON.parse(attributes['gen_ai.input.messages'])).toEqual([
      { role: 'user', parts: [{ type: 'text', content: 'PRIVATE message' }] },
    ]);
    expect(JSON.parse(attributes['gen_ai.output.messages'])[0].parts).toEqual([
      { type: 'text', content: 'PRIVATE reply' },
    ]);
    expect(named('execute_tool look')[0].attributes).toMatchObject({
      'gen_ai.tool.call.arguments': '{"q":"PRIVATE"}',
      'gen_ai.tool.call.result': 'PRIVATE result',
    });
    expect(named('execute_tool fail')[0].status.message).toBe('PRIVATE error');
    const refused = named('chat scripted').at(-1);
    const input = JSON.parse(refused.attributes['gen_ai.input.messages']);
    expect(input.map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'assistant', 'user']);
    expect(input[2].parts[0]).toMatchObject({ type: 'tool_call_response', response: 'PRIVATE result' });
    expect(refused.status.message).toContain('PRIVATE');
  });
});

test('a stopped turn, a recorded one and one of many calls are whole', async () => {
  await start();
  const stopped = await stack.send([[call('ask')]]);
  await stack.waitingCalls(stopped.thread);
  await stack.ok('POST', '/api/chat/stop', { thread_id: stopped.thread });
  expect(await spansOf(stopped)).toMatchObject([
    { attributes: { 'threadlog.outcome': 'stopped' } },
    { name: 'chat scripted' },
    { attributes: { 'threadlog.wait': 'client', 'error.type': 'stopped' } },
  ]);

  const turn = recordTurn({ url: stack.gateway.url, token: TOKEN, message: 'Hi', agent: 'own', model: 'm1' });
  turn.onToolStart({ toolCallId: 'c', toolName: 'find', toolArgs: {} });
  turn.onToolEnd({ toolCallId: 'c', toolResult: 'found' });
  turn.onChunk('Found.');
  await turn.onDone();
  expect(treeOf(await spansOf(turn))).toEqual([
    'invoke_agent own',
    '  chat m1',
    '  execute_tool find',
    '  chat m1',
  ]);

  const { turnId } = await stack.play([Array.from({ length: 120 }, () => call('look')), 'Done.']);
  await until(() => receiver.spansOf(turnId).length === 123);
});

test('usage that a recorded turn gives only at its end is on one chat span', async () => {
  await start();
  const [thread, turnId] = [await stack.newThread(), randomUUID()];
  const data = { response: 'Hello.', usage: { input_tokens: 70, output_tokens: 7 }, cost_usd: '0.5' };
  const events = [{ type: 'ThreadCompleted', data }];
  await stack.ok('POST', `/api/conversations/${thread}/events`, { turn_id: turnId, message: 'Hi', events });
  const counted = (await spansOf({ turnId })).filter(
    ({ attributes }) => 'gen_ai.usage.input_tokens' in attributes,
  );
  expect(counted.map(({ attributes }) => attributes)).toMatchObject([
    { 'gen_ai.operation.name': 'chat', 'gen_ai.usage.input_tokens': 70, 'gen_ai.usage.cost': 0.5 },
  ]);
});

test('a receiver that refuses every turn is waited out, and a turn that it refuses becomes a dead letter', async () => {
  receiver.statusFor = () => 401;
  await start();
  const waited = await stack.play(['Hi.']);
  await until(() => receiver.requests.length >= 2);
  receiver.statusFor = (spans) => (spans.length > 2 ? 413 : 200);
  const refused = await stack.play([[call('look')], 'Done.'], { thread: waited.thread });
  await spansOf(await stack.play(['Hi.'], { thread: waited.thread }));
  expect([receiver.spansOf(waited.turnId).length, receiver.spansOf(refused.turnId)]).toEqual([2, undefined]);

  receiver.statusFor = () => 200;
  expect((await stack.cli(['dead-letters', 'retry', name])).code).toBe(0);
  expect(await spansOf(refused)).toHaveLength(4);
});

test('protobuf is the default, with the headers that the environment gives', async () => {
  const exporter = await start([], {
    OTEL_EXPORTER_OTLP_PROTOCOL: '',
    OTEL_EXPORTER_OTLP_HEADERS: 'x-key=open',
  });
  await stack.play(['Hi.']);
  const { headers, body } = await until(() => receiver.requests[0]);
  expect(headers).toMatchObject({ 'content-type': 'application/x-protobuf', 'x-key': 'open' });
  expect(body.includes('invoke_agent default')).toBe(true);
  expect((await exporter.kill('SIGTERM')).code).toBe(0);
});

test('grpc reaches a gRPC server, once its exporter is installed', async () => {
  // It is installed under another name, so that the other tests see Threadlog without it.
  const installed = require.resolve('otlp-grpc-exporter/package.json');
  const NODE_PATH = join(stack.dir, 'peers');
  mkdirSync(join(NODE_PATH, '@opentelemetry'), { recursive: true });
  symlinkSync(dirname(installed), join(NODE_PATH, '@opentelemetry/exporter-trace-otlp-grpc'));
  const { Server, ServerCredentials } = createRequire(installed)('@grpc/grpc-js');
  const server = new Server();
  const bodies = [];
  const asIs = (bytes) => bytes;
  const take = ({ request }, reply) => reply(null, Buffer.alloc(0), void bodies.push(request));
  server.register('/opentelemetry.proto.collector.trace.v1.TraceService/Export', take, asIs, asIs, 'unary');
  const port = await promisify(server.bindAsync).call(
    server,
    '127.0.0.1:0',
    ServerCredentials.createInsecure(),
  );
  try {
    await start([], {
      NODE_PATH,
      OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: 'grpc',
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${port}`,
    });
    await stack.play(['Hi.']);
    expect((await until(() => bodies[0])).includes('invoke_agent default')).toBe(true);
  } finally {
    server.forceShutdown();
  }
});

test.each([
  [{ OTEL_EXPORTER_OTLP_PROTOCOL: 'json' }, 'Use one of http/protobuf, http/json, grpc'],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: '127.0.0.1:4318' }, 'OTEL_EXPORTER_OTLP_ENDPOINT is not a URL'],
  [{ OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }, 'npm install @opentelemetry/exporter-trace-otlp-grpc'],
  [{ OTEL_SDK_DISABLED: 'true' }, 'OTEL_SDK_DISABLED is set'],
  [{ OTEL_TRACES_EXPORTER: 'none' }, 'Only otlp is supported'],
])('%j is refused', async (env, message) => {
  expect(await spawn([], env).exited).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
});
