import { useStack } from '../support/stack';
import { latch, until } from '../support/until';
import { call } from '../support/world';

const order = { type: 'object', properties: { order: { type: 'string' } }, required: ['order'] };
const stack = useStack({
  config: {
    tools: {
      stock: {},
      price: {},
      broken: {},
      wait: {},
      lookup: { parameters: order },
      count: { parameters: { type: 'object', properties: { skus: { type: 'array' } } } },
      slow: { timeoutMs: 200, ignoresSignal: true },
    },
    agents: { default: { instructions: 'Be brief.' }, looping: { maxSteps: 3 }, narrow: { maxParallel: 2 } },
  },
});
beforeEach(() => {
  stack.world.handlers = {
    stock: () => ({ on_hand: 14 }),
    price: () => '19.90',
    broken: () => Promise.reject(new Error('disk is read-only')),
  };
});

const STOCK = { name: 'stock', result_preview: '{"on_hand":14}' };
const PRICE = { name: 'price', result_preview: '19.90' };

test('one tool gives three rows, and its preview is its output', async () => {
  const { thread, prompt, turn } = await stack.play([[call('stock', { sku: 118 }, 'a')], 'We have 14.']);

  expect(await stack.rows(thread)).toEqual([
    { role: 'user', content: prompt },
    {
      role: 'tool_calls',
      content: '{"calls":[{"name":"stock","result_preview":"{\\"on_hand\\":14}","tool_call_id":"a"}]}',
    },
    { role: 'assistant', content: 'We have 14.' },
  ]);
  const time = expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{3}|\.\d{6})?\+00:00$/);
  expect(turn).toEqual({
    turn_number: 0,
    user_message_id: expect.any(String),
    user_input: prompt,
    response: 'We have 14.',
    state: 'Completed',
    started_at: time,
    completed_at: time,
    tool_calls: [{ ...STOCK, call_id: 'a', has_result: true, has_error: false }],
  });
  expect((await stack.events(thread)).map(({ version, type }) => `${version} ${type}`)).toEqual([
    '1 ConversationStarted',
    '2 MessageReceived',
    '3 ThreadStarted',
    '4 StepCompleted',
    '5 ActionStarted',
    '6 ActionExecuted',
    '7 StepCompleted',
    '8 ThreadCompleted',
  ]);
  expect(
    await stack.sql(
      `SELECT call_id, tool_type, tool_name, agent_id, input_params, output_result, success, iteration, m.content
     FROM tool_executions e JOIN conversation_messages m ON m.id = e.message_id WHERE e.conversation_id = $1`,
      [thread],
    ),
  ).toEqual([
    {
      call_id: 'a',
      tool_type: 'local',
      tool_name: 'stock',
      agent_id: 'default',
      input_params: { sku: 118 },
      output_result: '{"on_hand":14}',
      success: true,
      iteration: 1,
      content: 'We have 14.',
    },
  ]);
});

test('history has a near miss as it ran', async () => {
  stack.world.handlers.count = () => 1;
  const { thread } = await stack.play([[call('count', { skus: '["K-2"]' })], 'One.']);

  expect(
    await stack.sql('SELECT input_params, success FROM tool_executions WHERE conversation_id = $1', [thread]),
  ).toEqual([{ input_params: { skus: ['K-2'] }, success: true }]);
});

test('text only writes no tool_calls row', async () => {
  const { thread, turn } = await stack.play(['Hello.']);

  expect((await stack.rows(thread)).map(({ role }) => role)).toEqual(['user', 'assistant']);
  expect(turn.tool_calls).toEqual([]);
});

test("two parallel tools keep the model's order, though the second finishes first", async () => {
  const thread = await stack.newThread();
  stack.world.handlers.stock = () => stack.eventOf(thread, 'ActionExecuted').then(() => ({ on_hand: 14 }));
  const { prompt } = await stack.play([[call('stock', {}, 'a'), call('price', {}, 'b')], 'Done.'], {
    thread,
  });

  expect((await stack.events(thread, 'ActionExecuted')).map(({ data }) => data.call_id)).toEqual(['b', 'a']);
  expect(await stack.storedCalls(thread)).toEqual([
    [
      { ...STOCK, tool_call_id: 'a' },
      { ...PRICE, tool_call_id: 'b' },
    ],
  ]);
  expect(stack.world.requestsFor(prompt)[1].messages.slice(-2)).toEqual([
    { role: 'tool', tool_call_id: 'a', content: '{"on_hand":14}' },
    { role: 'tool', tool_call_id: 'b', content: '19.90' },
  ]);
});

test('a two-step chain is one row', async () => {
  const { thread } = await stack.play([[call('stock', {}, 'a')], [call('price', {}, 'b')], 'Done.']);

  expect(await stack.storedCalls(thread)).toEqual([
    [
      { ...STOCK, tool_call_id: 'a' },
      { ...PRICE, tool_call_id: 'b' },
    ],
  ]);
  const [completed] = await stack.events(thread, 'ThreadCompleted');
  expect(completed.data.usage).toEqual({
    input_tokens: 30,
    output_tokens: 15,
    cache_read_tokens: 0,
    cache_write_tokens: 0,
  });
});

test('tool, text, tool over three turns: each turn has only its own calls, and the model sees them all', async () => {
  const { thread } = await stack.play([[call('stock', {}, 'a')], 'One.']);
  await stack.play(['Two.'], { thread });
  const { prompt } = await stack.play([[call('price', {}, 'b')], 'Three.'], { thread });

  expect(await stack.storedCalls(thread)).toEqual([
    [{ ...STOCK, tool_call_id: 'a' }],
    [{ ...PRICE, tool_call_id: 'b' }],
  ]);
  expect((await stack.settled(thread)).map((turn) => turn.tool_calls.map(({ name }) => name))).toEqual([
    ['stock'],
    [],
    ['price'],
  ]);
  expect(
    stack.world
      .requestsFor(prompt)[0]
      .messages.map(({ role }) => role)
      .join(' '),
  ).toBe('system user assistant tool assistant user assistant user');
});

test('a failing tool has an error, and fails alone', async () => {
  const { thread, turn } = await stack.play([[call('broken', {}, 'a'), call('price', {}, 'b')], 'Partly.']);

  expect(await stack.storedCalls(thread)).toEqual([
    [
      { name: 'broken', tool_call_id: 'a', error: 'disk is read-only' },
      { ...PRICE, tool_call_id: 'b' },
    ],
  ]);
  expect(turn.tool_calls[0]).toEqual({
    name: 'broken',
    call_id: 'a',
    has_result: false,
    has_error: true,
    error: 'disk is read-only',
  });
});

test('completion with no text writes an empty assistant row', async () => {
  const { thread, turn } = await stack.play([[call('price', {}, 'a')], '']);

  expect(await stack.storedCalls(thread)).toEqual([[{ ...PRICE, tool_call_id: 'a' }]]);
  expect(turn).toMatchObject({ state: 'Completed', response: '' });
  expect((await stack.events(thread, 'ThreadCompleted'))[0].data.response).toBeNull();
});

test('a result delivered twice is one entry, and the last counts', async () => {
  const answer = latch();
  const { thread, prompt, turnId } = await stack.send([[call('price', {}, 'a')], () => answer]);
  await until(() => stack.world.requestsFor(prompt).length === 2);
  const { event, cursor } = await stack.log.head(thread);
  const draft = { type: 'ActionExecuted', turnid: turnId, data: { ...event.data, output: '20.00' } };
  await stack.log.append({
    conversationId: thread,
    userId: 'admin',
    after: { version: event.version, cursor },
    draft,
    source: 'recorder',
  });
  answer.open('Done.');
  await stack.settled(thread);

  expect(await stack.events(thread, 'ActionExecuted')).toHaveLength(2);
  expect(await stack.storedCalls(thread)).toEqual([
    [{ name: 'price', tool_call_id: 'a', result_preview: '20.00' }],
  ]);
});

test.each([
  ['one step', [[call('stock', {}, 'call_0'), call('price', {}, 'call_0')], 'Done.']],
  ['two steps', [[call('stock', {}, 'call_0')], [call('price', {}, 'call_0')], 'Done.']],
])('two calls that share a provider id in %s are two entries', async (_, steps) => {
  const { thread } = await stack.play(steps);

  const minted = expect.stringMatching(/^[a-z0-9]{9}$/);
  expect(await stack.storedCalls(thread)).toEqual([
    [
      { ...STOCK, tool_call_id: 'call_0' },
      { ...PRICE, tool_call_id: minted },
    ],
  ]);
  const asked = (await stack.events(thread, 'StepCompleted')).flatMap(({ data }) => data.calls);
  expect(asked.map((requested) => requested.provider_call_id)).toEqual([undefined, 'call_0']);
});

test('three tools overlap: each waits until all have started', async () => {
  const thread = await stack.newThread();
  stack.world.handlers.wait = () =>
    until(() => stack.world.runsIn(thread).length === 3, 10_000).then(() => 'met');
  const { turn } = await stack.play([[call('wait'), call('wait'), call('wait')], 'Done.'], { thread });

  expect(turn.tool_calls.map((entry) => entry.result_preview)).toEqual(['met', 'met', 'met']);
});

test('no more than maxParallel calls run at once', async () => {
  const thread = await stack.newThread();
  stack.world.handlers.wait = () => until(() => stack.world.runsIn(thread).length >= 2);
  await stack.play([Array.from({ length: 5 }, () => call('wait')), 'Done.'], { thread, agent: 'narrow' });

  let running = 0;
  const counts = (await stack.events(thread)).map(
    ({ type }) => (running += { ActionStarted: 1, ActionExecuted: -1 }[type] ?? 0),
  );
  expect(Math.max(...counts)).toBe(2);
  expect(stack.world.runsIn(thread)).toHaveLength(5);
});

test('fault 6: calls with bad arguments do not run, the model is told, and whole calls still run', async () => {
  const calls = [
    call('stock', '{"path": "a.t'),
    call('lookup', { order: 7 }),
    call('stock', `{"a":${'['.repeat(200)}${']'.repeat(200)}}`),
    call('missing'),
    call('price', ''),
  ];
  const { thread, prompt } = await stack.play([calls, 'Done.']);

  expect(stack.world.runsIn(thread).map(({ name, args }) => [name, args])).toEqual([['price', {}]]);
  const reasons = await stack.sql(
    'SELECT failure_reason FROM tool_executions WHERE conversation_id = $1 ORDER BY call_order',
    [thread],
  );
  expect(reasons.map((row) => row.failure_reason)).toEqual([
    'invalid_arguments',
    'invalid_arguments',
    'invalid_arguments',
    'unknown_tool',
    null,
  ]);
  expect(
    stack.world
      .requestsFor(prompt)[1]
      .messages.slice(-5)
      .map(({ content }) => content),
  ).toEqual([
    'The arguments are not valid JSON; they may have been cut off.',
    "The arguments do not fit the tool's schema: arguments.order must be string.",
    'The arguments nest deeper than 128 levels.',
    'There is no tool named "missing".',
    '19.90',
  ]);
});

test('a tool that outlasts its timeout fails, and its late result is kept apart', async () => {
  const result = latch();
  stack.world.handlers.slow = () => result;
  const { thread } = await stack.play([[call('slow', {}, 'a')], 'Gave up.']);
  result.open('finally');

  expect((await stack.eventOf(thread, 'ActionResultLate')).data).toMatchObject({
    call_id: 'a',
    output: 'finally',
  });
  expect((await stack.events(thread, 'ActionFailed'))[0].data.reason).toBe('timeout');
  expect((await stack.settled(thread))[0].tool_calls).toMatchObject([{ has_error: true, has_result: false }]);
});

test('fault 10: a message sent while a thread runs is queued, and becomes the next turn', async () => {
  const answer = latch();
  const { thread, prompt } = await stack.send([() => answer]);
  await stack.eventOf(thread, 'ThreadStarted');
  const second = await stack.send(['Second.'], { thread });

  const waiting = await stack.history(thread);
  expect(waiting.turns.map(({ state }) => state)).toEqual(['Processing', 'Processing']);
  expect(waiting.in_progress).toMatchObject({ turn_number: 0, state: 'Processing', user_input: prompt });
  answer.open('First.');
  await stack.settled(thread);
  expect((await stack.rows(thread)).map(({ content }) => content)).toEqual([
    prompt,
    'First.',
    second.prompt,
    'Second.',
  ]);
});

test('faults 18 and 21: a model that never answers fails at maxSteps; its calls show, and no row is written', async () => {
  const { thread, prompt, turn } = await stack.play(() => [call('price', {}, 'same')], { agent: 'looping' });

  expect(turn).toMatchObject({
    state: 'Failed',
    user_input: prompt,
    response: null,
    tool_calls: [PRICE, PRICE, PRICE],
  });
  expect(await stack.rows(thread)).toEqual([]);
  expect((await stack.events(thread, 'ThreadFailed'))[0].data).toMatchObject({
    reason: 'max_steps',
    error: 'The agent "looping" reached maxSteps (3) without an answer.',
  });
});

test("a model's refusal fails the thread with its cause, and the conversation goes on", async () => {
  const refuse = (_request, response) => response.writeHead(400).end('{"error":{"message":"no such model"}}');
  const { thread } = await stack.play([refuse]);
  await stack.play(['Back.'], { thread });

  expect((await stack.events(thread, 'ThreadFailed'))[0].data).toMatchObject({
    reason: 'model_error',
    error: expect.stringContaining('no such model'),
  });
  expect((await stack.settled(thread)).map(({ state }) => state)).toEqual(['Failed', 'Completed']);
});
