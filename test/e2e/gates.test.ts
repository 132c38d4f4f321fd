import { randomUUID } from 'node:crypto';
import { useStack, withStack } from '../support/stack';
import { until } from '../support/until';
import { call } from '../support/world';

const parameters = { type: 'object', properties: { amount: { type: 'number' } } };
const tools = { send_mail: {}, refund: { approval: true, parameters }, transfer: {} };
const extra = 'config.agents.default.tools.transfer.approval = ({ amount }) => amount > 100;';
const stack = useStack({ apart: ['engine', 'projector'], config: { tools, extra } });

const namesRunIn = (thread) => stack.world.runsIn(thread).map(({ name }) => name);
const outcomes = (turn) => turn.tool_calls.map((entry) => entry.result_preview ?? entry.error);
const DENIED = 'The call was not run: approval was denied.';

test('an open gate writes no rows; approval writes exactly three', async () => {
  const { thread } = await stack.send([[call('refund', { amount: 5 }, 'a')], 'Refunded.']);
  const [gate] = await stack.openGates(thread);

  expect(await stack.rows(thread)).toEqual([]);
  expect(namesRunIn(thread)).toEqual([]);
  expect(gate).toMatchObject({
    thread_id: thread,
    gate_name: 'approval',
    tool_name: 'refund',
    description: 'The refund tool',
    parameters: '{"amount":5}',
    resume_kind: { Approval: { allow_always: true } },
  });
  expect(await stack.history(thread)).toMatchObject({ pending_gate: gate, turns: [{ state: 'Processing' }] });
  expect((await stack.ok('GET', '/api/chat/threads')).threads.find(({ id }) => id === thread).state).toBe(
    'AwaitingApproval',
  );

  const answer = await stack.http('POST', '/api/chat/approval', {
    request_id: gate.request_id,
    action: 'approve',
  });
  expect(answer).toMatchObject({ status: 202, body: { status: 'accepted' } });
  await stack.settled(thread);
  expect((await stack.rows(thread)).map(({ role }) => role)).toEqual(['user', 'tool_calls', 'assistant']);
  expect((await stack.events(thread, 'GateResolved'))[0].data).toMatchObject({
    resolution: 'approved',
    resolved_by: 'admin',
  });
  expect(await stack.history(thread)).not.toHaveProperty('pending_gate');
});

test('fault 2: approved after a restart, the sibling has run once and the gated call runs once', async () => {
  const { thread } = await stack.send([[call('send_mail', {}, 'a'), call('refund', {}, 'b')], 'Done.']);
  const [gate] = await stack.openGates(thread);
  await stack.eventOf(thread, 'ActionExecuted');
  await Promise.all(['engine', 'projector'].map((name) => stack[name].kill().then(() => stack.run(name))));
  await stack.resolve(gate, 'approved');
  await stack.settled(thread);

  expect(namesRunIn(thread)).toEqual(['send_mail', 'refund']);
  expect(await stack.storedCalls(thread)).toEqual([
    [
      { name: 'send_mail', tool_call_id: 'a', result_preview: 'send_mail done' },
      { name: 'refund', tool_call_id: 'b', result_preview: 'refund done' },
    ],
  ]);
});

test('fault 3: two gates answered in reverse order each reach their own call', async () => {
  const { thread } = await stack.send([
    [call('refund', { amount: 1 }), call('refund', { amount: 2 })],
    'Done.',
  ]);
  const [first, second] = await stack.openGates(thread, 2);
  await stack.resolve(second, 'approved');
  await stack.resolve(first, 'denied', { always: true });

  expect(outcomes((await stack.settled(thread))[0])).toEqual([DENIED, 'refund done']);
  expect(stack.world.runsIn(thread).map(({ args }) => args)).toEqual([{ amount: 2 }]);
});

test('fault 5: a second call with an approved id needs its own approval', async () => {
  const { thread } = await stack.send([
    [call('refund', { amount: 1 }, 'call_0')],
    [call('refund', { amount: 2 }, 'call_0')],
    'Done.',
  ]);
  const [first] = await stack.openGates(thread);
  await stack.resolve(first, 'approved');
  const [second] = await stack.openGates(thread);
  await stack.resolve(first, 'approved');

  expect(await stack.openGates(thread)).toEqual([{ ...second, parameters: '{"amount":2}' }]);
  await stack.resolve(second, 'denied');
  expect(outcomes((await stack.settled(thread))[0])).toEqual(['refund done', DENIED]);
});

test('fault 10: a message sent while a thread is paused waits for it', async () => {
  const { thread } = await stack.send([[call('refund')], 'First.']);
  const [gate] = await stack.openGates(thread);
  await stack.send(['Second.'], { thread });
  await stack.resolve(gate, 'approved');

  expect((await stack.settled(thread)).map(({ response }) => response)).toEqual(['First.', 'Second.']);
});

test('an approval function gates only the calls that it names', async () => {
  const { thread } = await stack.send([
    [call('transfer', { amount: 5 }), call('transfer', { amount: 500 })],
    'Done.',
  ]);

  expect((await stack.openGates(thread))[0].parameters).toBe('{"amount":500}');
  await stack.eventOf(thread, 'ActionExecuted');
  expect(stack.world.runsIn(thread).map(({ args }) => args)).toEqual([{ amount: 5 }]);
});

test('edited arguments are checked, used, and told to the model', async () => {
  const { thread, prompt } = await stack.send([[call('refund', { amount: 500 })], 'Done.']);
  const [gate] = await stack.openGates(thread);

  const refused = await stack.resolve(gate, 'approved', { arguments: { amount: 'all' } });
  expect(refused).toMatchObject({
    status: 400,
    body: expect.stringContaining('arguments.amount must be number'),
  });
  expect((await stack.resolve(gate, 'approved', { arguments: { amount: 50 } })).status).toBe(200);
  await stack.settled(thread);
  expect(stack.world.runsIn(thread).map(({ args }) => args)).toEqual([{ amount: 50 }]);
  expect(stack.world.requestsFor(prompt)[1].messages.at(-1).content).toBe(
    '[The approver changed the arguments to {"amount":50}]\nrefund done',
  );
  expect((await stack.resolve(gate, 'approved', { arguments: { amount: 60 } })).status).toBe(409);
});

test('"always" holds for that tool in that conversation only', async () => {
  const { thread } = await stack.send([[call('refund')], 'Done.']);
  const [{ request_id }] = await stack.openGates(thread);
  await stack.ok('POST', '/api/chat/approval', { request_id, action: 'always', thread_id: thread });
  await stack.play([[call('refund')], 'Again.'], { thread });
  expect(namesRunIn(thread)).toEqual(['refund', 'refund']);

  await stack.send([[call('transfer', { amount: 500 })]], { thread });
  expect((await stack.openGates(thread))[0].tool_name).toBe('transfer');
  const other = await stack.send([[call('refund')]]);
  expect((await stack.openGates(other.thread))[0].tool_name).toBe('refund');
});

test('an unknown gate is 404', async () => {
  expect(await stack.resolve({ request_id: randomUUID() }, 'approved')).toMatchObject({
    status: 404,
    body: 'request_id names no gate.',
  });
});

test('open gates page by cursor', async () => {
  const { thread } = await stack.send([[call('refund'), call('refund'), call('refund')]]);
  const all = await stack.openGates(thread, 3);
  const first = await stack.ok('GET', `/api/gates?thread_id=${thread}&limit=2`);
  const second = await stack.ok('GET', `/api/gates?thread_id=${thread}&limit=2&cursor=${first.next_cursor}`);

  expect([first.items, second]).toEqual([all.slice(0, 2), { items: all.slice(2), next_cursor: null }]);
});

test('of racing decisions on two engines exactly one wins; a repeat succeeds and the opposite is 409', async () => {
  await stack.run('engine');
  for (let round = 0; round < 5; round++) {
    const { thread } = await stack.send([[call('refund')], 'Done.']);
    const [gate] = await stack.openGates(thread);
    const asked = ['approved', 'denied', 'denied', 'approved', 'approved', 'denied'];
    const answers = await Promise.all(
      asked.map((resolution) => stack.resolve(gate, resolution, { thread_id: thread })),
    );
    await stack.settled(thread);

    const resolved = await stack.events(thread, 'GateResolved');
    expect(resolved).toHaveLength(1);
    const winner = resolved[0].data.resolution;
    expect(answers.map(({ status }) => status)).toEqual(
      asked.map((resolution) => (resolution === winner ? 200 : 409)),
    );
    expect(namesRunIn(thread)).toEqual(winner === 'approved' ? ['refund'] : []);
  }
});

test('a gate expires as a denial, also across a restart, and a paused thread holds no slot', () =>
  withStack({ apart: ['engine'], config: { tools, concurrency: 1, gateExpiryMs: 4000 } }, async (own) => {
    const { thread } = await own.send([[call('refund')], 'Too late.']);
    const { data: gate } = await own.eventOf(thread, 'GatePaused');
    await until(async () => (await own.engine.metric('threadlog_active_threads')) === 0);
    expect(await own.events(thread, 'GateResolved')).toEqual([]);
    await own.engine.kill();
    await own.run('engine');

    expect((await own.settled(thread))[0]).toMatchObject({
      response: 'Too late.',
      tool_calls: [{ has_error: true }],
    });
    expect((await own.events(thread, 'ActionFailed'))[0].data.reason).toBe('expired');
    expect((await own.resolve({ request_id: gate.gate_id }, 'approved')).status).toBe(409);
    expect(own.world.toolRuns).toEqual([]);
  }));
