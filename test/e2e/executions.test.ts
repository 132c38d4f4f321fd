import { clientOf, collect, newUser } from '../support/sse';
import { useStack } from '../support/stack';
import { latch, never, until } from '../support/until';
import { call } from '../support/world';

const price = { input: 1000, output: 2000 };
const stack = useStack({
  config: {
    tools: { price: {}, slow: {}, big: {}, broken: {}, refund: { approval: true } },
    agents: {
      default: { members: ['researcher'], price },
      researcher: { price },
      once: { maxSteps: 1, price },
    },
  },
});
let client;
beforeAll(() => {
  client = clientOf(stack);
  stack.world.handlers.broken = () => Promise.reject(new Error('It broke.'));
});

const delegate = (steps, id) => call('researcher', { task: stack.world.script(steps) }, id);
const callIds = ({ items }) => items.map(({ call_id }) => call_id);
const storedIds = async (thread) =>
  (await stack.storedCalls(thread)).map((calls) => calls.map((stored) => stored.tool_call_id));

async function allPages(read) {
  const pages = [await read()];
  while (pages.at(-1).next_cursor) pages.push(await read(pages.at(-1).next_cursor));
  return pages;
}

test('the state of a turn in progress has its calls at every stage, and its cursor goes on from there', async () => {
  const slow = latch();
  stack.world.handlers.slow = () => slow;
  const calls = [
    call('slow', { n: 1 }, 's'),
    call('price', {}, 'p'),
    call('refund', { order: 7 }, 'r'),
    call('broken', {}, 'b'),
    delegate([{ text: 'Found.', hold: slow }], 'd'),
  ];
  const { thread, turnId } = await stack.send([{ text: 'Looking.', calls }, 'Done.']);
  await stack.send(['Next.'], { thread });
  const stages = ['running', 'succeeded', 'paused', 'failed', 'running'];
  const state = await until(async () => {
    const now = await client.state(thread, { limit: 1 });
    return String(now.turns[0].executions.map(({ status }) => status)) === String(stages) && now;
  });

  expect(state).toMatchObject({
    conversation: { id: thread, state: 'Processing', user_id: 'admin' },
    turns: [
      {
        id: turnId,
        state: 'running',
        cost_usd: '0.02',
        steps: [{ call_id: 'd', status: 'running' }],
        model_steps: [{ remark: 'Looking.' }],
      },
      { state: 'queued', executions: [] },
    ],
    gates: [{ call_id: 'r' }],
    usage: { input_tokens: 10, output_tokens: 5 },
    cost_usd: '0.02',
    next_cursor: null,
  });
  const [running] = state.turns[0].executions;
  expect(running).toMatchObject({
    input_params: { n: 1 },
    started_at: expect.stringMatching(/\+00:00$/),
    ended_at: null,
  });

  const live = collect(client.events(thread, { turnId, after: state.stream_cursor }));
  slow.open('late');
  await client.resolveGate(state.gates[0].request_id, { resolution: 'denied' });
  const events = await live;
  expect(events).toEqual((await stack.events(thread)).slice(state.stream_cursor, events.at(-1).version));
  const [done] = (await client.state(thread)).turns;
  expect(done).toMatchObject({
    state: 'completed',
    response: 'Done.',
    steps: [{ status: 'succeeded', prediction: 'Found.' }],
  });
  expect(done.executions.map(({ failure_reason }) => failure_reason)).toEqual([
    null,
    null,
    'denied',
    'error',
    null,
  ]);
  expect(done.executions[0]).toMatchObject({ id: running.id, output_result: 'late' });
});

describe('a conversation with completed, failed and stopped turns', () => {
  let thread, turns;
  beforeAll(async () => {
    ({ thread } = await stack.play([[call('price', {}, 'a')], [call('broken', {}, 'b')], 'One.']));
    await stack.play([[call('price', {}, 'c')]], { thread, agent: 'once' });
    await stack.send([[call('price', {}, 'd')], never], { thread });
    await until(async () => (await stack.events(thread, 'ActionExecuted')).length === 3);
    await client.stop(thread);
    await stack.play(['Four.'], { thread });
    await stack.play([[call('price', {}, 'e')], 'Five.'], { thread });
    ({ turns } = await client.state(thread));
  });

  test.each([1, 2, 3, 4])('pages by %i', async (limit) => {
    expect(turns.map(({ state, reason }) => reason ?? state)).toEqual([
      'completed',
      'max_steps',
      'stopped',
      'completed',
      'completed',
    ]);
    const states = await allPages((cursor) => client.state(thread, { limit, cursor }));
    expect(states[0].turns).toHaveLength(limit);
    expect(states.reverse().flatMap((page) => page.turns)).toEqual(turns);
    const executions = await allPages((cursor) => client.executions({ threadId: thread }, { limit, cursor }));
    expect(executions.flatMap(callIds)).toEqual(['a', 'b', 'c', 'd', 'e']);
    const log = await allPages((cursor) => client.log(thread, { limit: limit * 5, cursor }));
    expect(log.flatMap(({ items }) => items.map(({ event }) => event))).toEqual(await stack.events(thread));
  });

  test("gives a message's executions, and a turn's events beside its rows", async () => {
    expect(callIds(await client.executions({ messageId: turns[0].message_id }))).toEqual(['a', 'b']);
    const { items } = await client.log(thread, { turnId: turns[4].id });
    expect(items.map(({ event }) => event)).toEqual(
      (await stack.events(thread)).filter(({ turnid }) => turnid === turns[4].id),
    );
    expect(items.at(-1).rows).toMatchObject((await stack.rows(thread)).slice(-3));
  });
});

test("search and stats cover the caller's own calls", async () => {
  const own = (await newUser(stack, 'searcher')).client;
  const threadId = (await own.newThread()).id;
  const steps = [
    [call('price', {}, 'a')],
    [call('broken', {}, 'b')],
    [delegate([[call('price', {}, 'c')], 'Found.'], 'd')],
    'Done.',
  ];
  await collect(own.sendAndStream(threadId, stack.world.script(steps)));
  const { items } = await own.executions({ threadId });
  const found = async (search) =>
    (await allPages((cursor) => own.searchExecutions({ ...search, limit: 1, cursor })))
      .flatMap(callIds)
      .join('');

  expect(await found({})).toBe('dcba');
  expect(await found({ tool: 'price' })).toBe('ca');
  expect(await found({ agent: 'researcher' })).toBe('c');
  expect(await found({ success: false })).toBe('b');
  expect([await found({ outcome: 'failed' }), await found({ outcome: 'denied' })]).toEqual(['b', '']);
  expect([await found({ user: 'searcher' }), await found({ user: 'admin' })]).toEqual(['dcba', '']);
  expect(await found({ type: 'mcp' })).toBe('');
  expect(await found({ tool: "\0' OR true --" })).toBe('');
  expect(await found({ since: items[1].created_at, until: items[3].created_at })).toBe('cb');

  const spend = { steps: 6, usage: { input_tokens: 60, output_tokens: 30 }, cost_usd: '0.12' };
  const durations = [items[0].duration_ms, items[2].duration_ms].sort((a, b) => a - b);
  const stats = await own.stats();
  expect(stats).toMatchObject({
    tools: [
      { tool_name: 'price', calls: 2, error_rate: 0, p50_ms: durations[0], p95_ms: durations[1] },
      { tool_name: 'broken', calls: 1, errors: 1, error_rate: 1 },
      { tool_name: 'researcher', calls: 1 },
    ],
    models: [{ model: 'scripted', ...spend }],
    users: [{ user_id: 'searcher', ...spend }],
  });
  expect(stats.days.at(0).day <= items[0].created_at.slice(0, 10)).toBe(true);
  expect(stats.days.reduce((sum, { calls, steps }) => sum + calls + steps, 0)).toBe(10);
  expect((await client.stats()).users.map(({ user_id }) => user_id)).toContain('searcher');
  expect((await client.stats({ user: 'searcher' })).tools).toEqual(stats.tools);
  expect((await own.stats({ user: 'admin' })).users).toEqual([]);
  expect(await own.stats({ until: '2020-01-01T00:00:00Z' })).toMatchObject({ tools: [], days: [] });
});

test('a list has the beginning of a large output, and the execution has the whole', async () => {
  const output = 'é'.repeat(2_500_000);
  stack.world.handlers.big = () => output;
  const { thread } = await stack.play([[call('big')], 'Read.']);
  const [listed] = (await client.executions({ threadId: thread })).items;
  expect([listed.output_truncated, listed.output_result.length]).toEqual([true, 32_768]);
  expect((await client.execution(listed.id)).output_result === output).toBe(true);
});

test('removals hide calls and steps from every table, whatever the batches were', async () => {
  const { thread } = await stack.play([
    [call('price', {}, 'a')],
    [call('price', {}, 'b')],
    [delegate(['Found.'], 'c')],
    'One.',
  ]);
  const [a] = (await client.executions({ threadId: thread })).items;
  expect(await client.removeExecution(a.id)).toEqual({ count: 1 });
  await expect(client.execution(a.id)).rejects.toMatchObject({ status: 404 });
  expect(await storedIds(thread)).toEqual([['b', 'c']]);
  expect([await client.removeSteps(a.message_id), await client.removeSteps(a.message_id)]).toEqual([
    { count: 1 },
    { count: 0 },
  ]);
  expect((await client.steps(a.message_id)).items).toEqual([]);

  await stack.send([[call('price', {}, 'd')], [call('refund', {}, 'e')], 'Two.'], { thread });
  const [gate] = await stack.openGates(thread);
  expect(await client.clearExecutions(thread)).toEqual({ count: 3 });
  expect((await client.state(thread)).turns.map(({ executions }) => executions.length)).toEqual([0, 1]);
  await stack.projector.stop();
  await stack.run('projector');
  await stack.resolve(gate, 'approved', { thread_id: thread });
  expect((await stack.settled(thread)).map(({ tool_calls }) => tool_calls.length)).toEqual([0, 1]);
  expect(await storedIds(thread)).toEqual([['e']]);

  const tables = () =>
    Promise.all(
      ['conversation_messages', 'tool_executions', 'message_steps'].map((table) =>
        stack.sql(`SELECT * FROM ${table} WHERE conversation_id = $1 ORDER BY id`, [thread]),
      ),
    );
  const oneByOne = await tables();
  await stack.projector.stop();
  await stack.sql('DROP SCHEMA public CASCADE; CREATE SCHEMA public');
  await stack.run('projector');
  await stack.settled(thread);
  expect(await tables()).toEqual(oneByOne);
});

test('a send may name the only tools that its thread can call', async () => {
  const { thread } = await stack.play([[call('price'), call('broken')], 'Done.'], { tools: ['price'] });
  const [{ executions }] = (await client.state(thread)).turns;
  expect(executions.map(({ failure_reason }) => failure_reason)).toEqual([null, 'not_permitted']);
});
