import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { get } from 'node:http';
import { positionOf, START } from '@threadlog/log';
import { GatewayClient } from '@threadlog/api/client';
import { clientOf, collect, isDone, newUser, openStream } from '../support/sse';
import { TOKEN, useStack } from '../support/stack';
import { latch, never, until } from '../support/until';
import { call } from '../support/world';

const stack = useStack({
  apart: ['engine', 'gateway'],
  config: {
    tools: { price: {}, refund: { approval: true } },
    agents: {
      default: { members: ['researcher'] },
      researcher: {},
      once: { maxSteps: 1 },
      quiet: { skipHistory: true },
    },
  },
});
let gateways;
beforeAll(async () => (gateways = [stack.gateway, await stack.run('gateway')]));

const CHAT = '/api/chat/events';
const stored = (frames) => frames.filter(({ id }) => id !== undefined);
const chunks = (frames) =>
  frames.flatMap(({ data }) => (data.type === 'stream_chunk' ? data.content : [])).join('');
const delegate = (steps) => call('researcher', { task: stack.world.script(steps) });

/** Appends events as one user's conversation, with no engine. */
async function record(userId, drafts) {
  const conversationId = randomUUID();
  let after = START;
  for (const draft of [{ type: 'ConversationStarted', data: {} }, ...drafts]) {
    after = positionOf(await stack.log.append({ conversationId, userId, after, draft, source: 'recorder' }));
  }
  return conversationId;
}

function recordedTurn(response) {
  const turnid = randomUUID();
  const usage = { input_tokens: 0, output_tokens: 0, cache_read_tokens: 0, cache_write_tokens: 0 };
  return [
    { type: 'MessageReceived', turnid, data: { content: 'Hi', external: true } },
    { type: 'ThreadStarted', turnid, data: { agent: 'outside', execution_id: randomUUID() } },
    { type: 'ThreadCompleted', turnid, data: { response, usage, cost_usd: null } },
  ];
}

describe('a turn with a tool and a gate', () => {
  let thread, gate, frames, startId;
  beforeAll(async () => {
    const stream = await openStream(gateways[0], CHAT);
    startId = stream.headers.get('threadlog-stream-start');
    ({ thread } = await stack.send([
      [call('price', {}, 'p')],
      [call('refund', { order: 7 }, 'r')],
      'It is refunded now.',
    ]));
    [gate] = await stack.openGates(thread);
    await stack.resolve(gate, 'approved');
    frames = await stream.upTo(isDone);
    stream.close();
  });

  test("has v1's frames, in order", () => {
    const { request_id, description } = gate;
    const ran = (name, call_id) => [
      { type: 'tool_started', name, call_id },
      { type: 'tool_completed', name, call_id, success: true, duration_ms: expect.any(Number) },
      { type: 'tool_result', name, call_id, preview: `${name} done` },
    ];
    const expected = [
      { type: 'thinking', message: 'Processing...' },
      ...ran('price', 'p'),
      {
        type: 'approval_needed',
        request_id,
        tool_name: 'refund',
        description,
        parameters: '{"order":7}',
        allow_always: true,
      },
      { type: 'gate_required', ...gate },
      { type: 'status', message: 'Awaiting approval' },
      {
        type: 'gate_resolved',
        request_id,
        gate_name: 'approval',
        tool_name: 'refund',
        resolution: 'approved',
        message: 'Gate approved.',
      },
      ...ran('refund', 'r'),
      { type: 'stream_chunk', content: 'It is refunded now.' },
      { type: 'response', content: 'It is refunded now.' },
      { type: 'status', message: 'Done' },
    ];
    expect(frames.map(({ data }) => data)).toEqual(expected.map((data) => ({ ...data, thread_id: thread })));
    for (const { id, event, data } of frames) {
      expect([event, id === undefined]).toEqual([data.type, event === 'stream_chunk']);
    }
  });

  test('fault 15: cut after each frame in turn and resumed on the other gateway, it gives the same transcript', async () => {
    const whole = stored(frames);
    for (const [cut, lastId] of [startId, ...whole.slice(0, -1).map(({ id }) => id)].entries()) {
      const stream = await openStream(gateways[1], CHAT, { lastId });
      expect([...whole.slice(0, cut), ...(await stream.upTo(isDone))]).toEqual(whole);
      stream.close();
    }
  });

  test('the id in the query wins over the header', async () => {
    const [before, last] = stored(frames).slice(-2);
    const stream = await openStream(gateways[1], `${CHAT}?last_event_id=${before.id}`, { lastId: startId });
    expect(await stream.upTo(isDone)).toEqual([last]);
    stream.close();
  });

  test('its raw events resume after each version', async () => {
    const events = await stack.events(thread);
    for (let version = 0; version < events.length; version++) {
      const lastId = version === 0 ? undefined : String(version);
      const stream = await openStream(gateways[version % 2], `/api/conversations/${thread}/events`, {
        lastId,
      });
      const got = await stream.upTo(({ type }) => type === 'ThreadCompleted');
      expect(got).toEqual(events.slice(version).map((data) => ({ id: String(data.version), data })));
      stream.close();
    }
  });
});

test('fault 15: a client that changes gateway after every frame of a running turn misses and repeats none', async () => {
  const witness = await openStream(gateways[0], CHAT);
  let lastId = witness.headers.get('threadlog-stream-start');
  await stack.send([[call('price'), call('price')], [call('price')], 'Priced.']);
  const hopped = [];
  while (!hopped.some(({ data }) => isDone(data))) {
    const stream = await openStream(gateways[hopped.length % 2], CHAT, { lastId });
    hopped.push(await until(() => stored(stream.frames)[0]));
    lastId = hopped.at(-1).id;
    stream.close();
  }
  expect(hopped).toEqual(stored(await witness.upTo(isDone)));
  witness.close();
});

test("fault 19: two users' streams show neither the other's events, live or replayed", async () => {
  const users = [await newUser(stack, 'ann'), await newUser(stack, 'ann.*')];
  const streams = await Promise.all(users.map(({ token }) => openStream(gateways[0], CHAT, { token })));
  const threads = await Promise.all(users.map(async ({ client }) => (await client.newThread()).id));
  // In two rounds, so that each stream is seen to have passed the other user's first turn.
  for (const round of ['one', 'two']) {
    for (const [index, { client }] of users.entries()) {
      await client.send(stack.world.script([[call('price')], `Round ${round}`]), {
        threadId: threads[index],
      });
      await streams[index].upTo(({ type, content }) => type === 'response' && content === `Round ${round}`);
    }
  }
  for (const [index, { token }] of users.entries()) {
    const replay = await openStream(gateways[1], CHAT, { token, lastId: '0:0' });
    await replay.upTo(({ content }) => content === 'Round two');
    for (const stream of [streams[index], replay]) {
      expect(new Set(stream.frames.map(({ data }) => data.thread_id))).toEqual(new Set([threads[index]]));
      stream.close();
    }
  }
});

test("a user's replay over a long stretch of others' events has the same frames, in the log's order", async () => {
  const { token } = await newUser(stack, 'rare');
  const live = await openStream(gateways[0], CHAT, { token });
  const noise = () =>
    Promise.all(
      Array.from({ length: 20 }, () =>
        record('busy', Array.from({ length: 10 }, () => recordedTurn('')).flat()),
      ),
    );
  await Promise.all([
    record('rare', [...recordedTurn('a'), ...recordedTurn('b')]),
    record('rare', recordedTurn('c')),
    noise(),
  ]);
  await noise();
  await until(async () => (await clientOf(stack).status()).projector.lag === 0);
  await until(() => live.frames.length === 9);

  const replay = await openStream(gateways[1], CHAT, {
    token,
    lastId: live.headers.get('threadlog-stream-start'),
  });
  await record('rare', recordedTurn('d'));
  await until(() => live.frames.length === 12 && replay.frames.length >= 12);
  expect(replay.frames).toEqual(live.frames);
  [live, replay].forEach((stream) => stream.close());
});

test('a failed and a stopped turn end with Done, and a bad id is ignored', async () => {
  const stream = await openStream(gateways[0], CHAT, { lastId: `${randomUUID()}:7` });
  await stack.play([[call('price')]], { agent: 'once' });
  const { thread } = await stack.send([{ text: 'So far', hold: never() }]);
  await stream.upTo(({ content }) => content?.endsWith('far'));
  await stack.ok('POST', '/api/chat/stop', { thread_id: thread });
  await until(() => stream.frames.filter(({ data }) => isDone(data)).length === 2);
  stream.close();

  const ends = stream.frames.filter(({ event }) => event === 'status' || event === 'error');
  expect(ends.map(({ event, data }) => `${event} ${data.message}`)).toEqual([
    expect.stringMatching(/^error .*maxSteps/),
    'status Done',
    'status Interrupted',
    'status Done',
  ]);
});

test("the agent-step protocol shows a member's run, whose text v1's stream leaves out", async () => {
  const client = clientOf(stack);
  const v1 = await openStream(gateways[0], CHAT);
  const thread = await stack.newThread();
  const prompt = stack.world.script([[delegate(['Found it.'])], 'All done.']);
  const frames = await collect(client.sendAndStream(thread, prompt, { idempotencyKey: 'k' }));

  const { message, metadata } = frames.at(-1).data;
  const [{ execution_id: step_id }] = (await client.steps(message.id)).items;
  expect(frames).toEqual([
    { type: 'connected', data: {} },
    { type: 'agent_step_start', data: { agent_name: 'researcher', step_id, timestamp: expect.any(String) } },
    { type: 'agent_step_content', data: { step_id, content_chunk: 'Found it.' } },
    {
      type: 'agent_step_complete',
      data: { step_id, agent_name: 'researcher', content: 'Found it.', is_structured: false },
    },
    { type: 'content', data: { content: 'All done.' } },
    { type: 'complete', data: { message: { ...message, content: 'All done.' }, metadata } },
  ]);
  expect(metadata.usage.input_tokens).toBe(30);
  expect(chunks(await v1.upTo(isDone))).toBe('All done.');
  v1.close();

  const again = await collect(client.sendAndStream(thread, prompt, { idempotencyKey: 'k' }));
  expect(again.slice(-2)).toEqual([{ type: 'content', data: { content: 'All done.' } }, frames.at(-1)]);
  expect(await stack.events(thread, 'MessageReceived')).toHaveLength(1);
});

test('no stream has the text of an agent marked skipHistory, before its reply', async () => {
  const thread = await stack.newThread();
  const content = stack.world.script([{ text: 'Routing aloud.', calls: [call('price')] }, 'Routed.']);
  const v1 = await openStream(gateways[0], CHAT);
  const steps = await openStream(gateways[0], `/api/conversations/${thread}/messages`, {
    body: { content, agent: 'quiet' },
  });
  const frames = await Promise.all([v1.upTo(isDone), steps.upTo(({ type }) => type === 'complete')]);
  v1.close();
  const flat = await collect(
    clientOf(stack).flat(thread, (await stack.eventOf(thread, 'ThreadStarted')).turnid),
  );

  expect(frames.map((list) => JSON.stringify(list).match(/Rout\w+/g))).toEqual([['Routed'], ['Routed']]);
  expect(flat.map(({ type }) => type)).toEqual(['usage', 'tool_start', 'tool_end', 'usage', 'chunk', 'done']);
  expect(flat.at(-2).chunk).toBe('Routed.');
});

test('a client that goes away does not affect its thread', async () => {
  const hold = latch();
  const thread = await stack.newThread();
  const body = { content: stack.world.script([{ text: 'Still here.', hold }]) };
  const stream = await openStream(gateways[0], `/api/conversations/${thread}/messages`, { body });
  await stream.upTo(({ type }) => type === 'content');
  stream.close();
  await until(async () => (await gateways[0].metric('threadlog_open_streams')) === 0);
  hold.open();
  expect(await stack.settled(thread)).toMatchObject([{ state: 'Completed', response: 'Still here.' }]);
});

test('the flat view has tools, text, usage and the end', async () => {
  const client = clientOf(stack);
  const { thread, turnId } = await stack.send([
    [call('price', { sku: 1 }, 'p')],
    [call('missing', {}, 'm')],
    'Ten euros.',
  ]);
  const flat = await collect(client.flat(thread, turnId));

  const [price] = (await client.executions({ threadId: thread })).items;
  const run = {
    executionId: price.execution_id,
    nodeId: 'default',
    model: 'scripted',
    timestamp: expect.any(Number),
  };
  const usage = {
    type: 'usage',
    usage: { inputTokens: 10, outputTokens: 5, totalTokens: 15, cachedTokens: 0 },
  };
  const tool = { toolCallId: 'p', toolExecutionId: price.id, toolName: 'price', toolArgs: { sku: 1 } };
  expect(flat.filter(({ type }) => type !== 'chunk')).toMatchObject(
    [
      usage,
      { type: 'tool_start', tool },
      { type: 'tool_end', tool: { ...tool, toolResult: 'price done' } },
      usage,
      { type: 'tool_error', tool: { toolCallId: 'm', toolError: expect.stringContaining('missing') } },
      usage,
      { type: 'done' },
    ].map((event) => ({ ...run, ...event })),
  );
  expect(flat.map(({ chunk }) => chunk).join('')).toBe('Ten euros.');
  const { stream_cursor } = await client.state(thread);
  expect(await collect(client.events(thread, { turnId, after: stream_cursor }))).toEqual([]);
});

test('a step that another engine tries again does not double its text', async () => {
  const v1 = await openStream(gateways[0], CHAT);
  const thread = await stack.newThread();
  let tries = 0;
  const content = stack.world.script([
    () => (tries++ === 0 ? { text: 'One two ', hold: never() } : 'One two three.'),
  ]);
  const steps = await openStream(gateways[1], `/api/conversations/${thread}/messages`, { body: { content } });
  await Promise.all([
    v1.upTo((data) => data.content?.endsWith('two ')),
    steps.upTo(({ data }) => data.content?.endsWith('two ')),
  ]);
  await stack.engine.kill();
  await stack.run('engine');

  expect(chunks(await v1.upTo(isDone))).toBe('One two three.');
  await steps.ended;
  expect(steps.frames.map(({ data }) => data.data.content).join('')).toBe('One two three.');
  v1.close();
});

test('a client that does not read is dropped, and resumes with nothing lost', async () => {
  const { token } = await newUser(stack, 'slow');
  const [response] = await once(get(`${gateways[0].url}${CHAT}?token=${token}`), 'response');
  response.on('error', () => {});
  const padding = 'x'.repeat(400_000);
  let turns = 0;
  while (turns < 200 && (await gateways[0].metric('threadlog_open_streams')) > 0)
    await record('slow', recordedTurn(`${turns++} ${padding}`));
  expect(turns).toBeLessThan(200);

  let text = '';
  await new Promise((resolve) =>
    response
      .setEncoding('utf8')
      .on('data', (part) => (text += part))
      .on('close', resolve),
  );
  const whole = text.slice(0, text.lastIndexOf('\n\n'));
  const had = [...whole.matchAll(/"content":"(\d+) /g)].map(([, number]) => Number(number));
  const resumed = await openStream(gateways[1], CHAT, {
    token,
    lastId: [...whole.matchAll(/^id: (.*)$/gm)].at(-1)[1],
  });
  const rest = await resumed.upTo(({ content }) => content?.startsWith(`${turns - 1} `));
  resumed.close();
  expect([...had, ...rest.flatMap(({ data }) => (data.content ? parseInt(data.content) : []))]).toEqual([
    ...Array(turns).keys(),
  ]);
});

test('streams share one consumer, outlive its loss, and leave none behind', async () => {
  const { manager, names } = stack.log.broker;
  const readers = async () =>
    (await collect(manager.consumers.list(names.stream))).filter(({ name }) => name.startsWith('reader-'));
  await Promise.all([stack.engine.kill('SIGTERM'), stack.projector.stop()]);
  await until(async () => (await readers()).length === 0);

  const streams = await Promise.all(Array.from({ length: 30 }, () => openStream(gateways[0], CHAT)));
  await record('admin', recordedTurn('To all.'));
  await Promise.all(streams.map((stream) => stream.upTo(isDone)));
  const [shared, ...others] = await readers();
  expect(others).toEqual([]);

  await manager.consumers.delete(names.stream, shared.name);
  await record('admin', recordedTurn('Again.'));
  for (const stream of streams) {
    const frames = await stream.upTo(({ content }) => content === 'Again.');
    expect(frames.flatMap(({ data }) => data.content ?? [])).toEqual(['To all.', 'Again.']);
    stream.close();
  }
  await until(async () => (await readers()).length === 0);
});

test('a gateway stops with streams open, and the client reports it and resumes', async () => {
  const { url } = gateways[0];
  const changes = [];
  const frames = new GatewayClient({ url, token: TOKEN }).chatEvents({
    onConnection: (online) => changes.push(online),
  });
  const first = frames.next();
  await until(() => changes.length === 1);

  expect((await gateways[0].kill('SIGTERM')).code).toBe(0);
  const thread_id = await record('admin', recordedTurn('While away.'));
  await stack.run('gateway', { PORT: new URL(url).port });

  expect((await first).value).toEqual({ type: 'thinking', message: 'Processing...', thread_id });
  expect((await frames.next()).value).toEqual({ type: 'response', content: 'While away.', thread_id });
  expect(changes).toEqual([true, false, true]);
  await frames.return();
});
