import { useStack } from '../support/stack';
import { latch, never, until } from '../support/until';
import { call } from '../support/world';

const route = { type: 'object', properties: { to: { enum: ['sales', 'support'] } }, required: ['to'] };
const stack = useStack({
  apart: ['engine'],
  config: {
    tools: { search: {}, send_mail: {}, pay: {}, refund: { approval: true } },
    agents: {
      default: { members: ['researcher', 'router'] },
      researcher: { members: ['clerk'], description: 'Finds things out', instructions: 'Research.' },
      clerk: {},
      router: { output: route, skipHistory: true, tools: {} },
    },
  },
});

const ask = (member, steps) => call(member, { task: stack.world.script(steps) });
const requestsOf = (delegation) => stack.world.requestsFor(delegation.args.task);
const ran = (thread) => stack.world.runsIn(thread).map(({ name }) => name);
const failures = async (thread) =>
  (await stack.events(thread, 'ActionFailed')).map(({ data }) => `${data.action_name} ${data.reason}`);
const memberRows = (thread) =>
  stack.sql(
    'SELECT agent_name, tool_call, prediction FROM message_steps WHERE conversation_id = $1 ORDER BY step_order',
    [thread],
  );

beforeEach(() => (stack.world.handlers = {}));

test('members run at once, see only their task, and leave rows, calls and usage in the turn', async () => {
  const bothAsked = latch();
  const research = ask('researcher', [() => bothAsked.then(() => [call('search')]), 'Found it.']);
  const routing = ask('router', [() => (bothAsked.open(), '```json\n{"to": "sales"}\n```')]);
  const streamedBy = new Set();
  const unsubscribe = stack.log.bus.onDeltas('admin', ({ agent }) => streamedBy.add(agent));
  const { thread } = await stack.play(['Earlier.']);
  const { prompt, turn } = await stack.play([[research, routing], 'Done.'], { thread }).finally(unsubscribe);

  expect(turn.response).toBe('Done.');
  expect(turn.tool_calls.map(({ name }) => name).sort()).toEqual(['researcher', 'router', 'search']);
  expect(await memberRows(thread)).toEqual(
    expect.arrayContaining([
      { agent_name: 'researcher', tool_call: null, prediction: 'Found it.' },
      { agent_name: 'router', tool_call: { to: 'sales' }, prediction: null },
    ]),
  );
  expect(requestsOf(research)[0].messages.map(({ content }) => content)).toEqual([
    'Research.',
    research.args.task,
  ]);
  expect(requestsOf(routing)[0].messages[0].content).toContain(JSON.stringify(route));
  const { messages, tools } = stack.world.requestsFor(prompt)[1];
  expect(messages.slice(-2).map(({ content }) => content)).toEqual(['Found it.', '{"to": "sales"}']);
  expect(tools.find((tool) => tool.function.name === 'researcher').function.description).toBe(
    'Finds things out',
  );
  expect((await stack.events(thread, 'ThreadCompleted'))[1].data.usage.input_tokens).toBe(50);
  expect([...streamedBy].sort()).toEqual(['default', 'researcher']);
});

test('fault 4: the approver sees the gated tool of a member, its arguments and the chain of agents', async () => {
  const clerk = ask('clerk', [[call('send_mail'), call('refund', { order: '7' })], 'Refunded.']);
  const { thread } = await stack.send([[ask('researcher', [[clerk], 'Handled.'])], 'Done.']);
  const [gate] = await stack.openGates(thread);
  expect(gate).toMatchObject({ tool_name: 'refund', agent_chain: ['default', 'researcher', 'clerk'] });
  expect(JSON.parse(gate.parameters)).toEqual({ order: '7' });
  await stack.eventOf(thread, 'ActionExecuted');
  await stack.engine.kill();
  await stack.run('engine');
  await stack.resolve(gate, 'approved');

  expect((await stack.settled(thread))[0].response).toBe('Done.');
  expect(ran(thread)).toEqual(['send_mail', 'refund']);
});

test('stop ends the model calls, tools and gates of members, innermost first', async () => {
  stack.world.handlers.pay = never;
  const closed = latch();
  const thinking = ask('router', [(_, response) => response.on('close', closed.open) && never()]);
  const working = ask('researcher', [[ask('clerk', [[call('pay'), call('refund')]])]]);
  const { thread } = await stack.send([[working, thinking]]);
  await stack.openGates(thread);
  await until(() => ran(thread).length === 1 && requestsOf(thinking).length === 1);
  await stack.ok('POST', '/api/chat/stop', { thread_id: thread });

  expect((await stack.settled(thread))[0].state).toBe('Interrupted');
  await closed;
  await until(() => stack.world.runsIn(thread)[0].aborted);
  expect(await failures(thread)).toEqual(
    ['pay', 'refund', 'clerk', 'researcher', 'router'].map((name) => `${name} stopped`),
  );
  const { prompt } = await stack.play(['Fresh.'], { thread });
  const results = stack.world.requestsFor(prompt)[0].messages.filter(({ role }) => role === 'tool');
  expect(results.map((result) => result.tool_call_id)).toEqual([working.id, thinking.id]);
});

test("an engine killed inside a member's run repeats none of that member's finished tools", async () => {
  stack.world.handlers.pay = never;
  const member = ask('researcher', [[call('search')], [call('send_mail'), call('pay')], 'Checked.']);
  const { thread } = await stack.send([[member], 'Done.']);
  await until(
    async () => (await stack.events(thread, 'ActionExecuted')).length === 2 && ran(thread).length === 3,
  );
  await stack.engine.kill();
  await stack.run('engine');

  expect((await stack.settled(thread))[0].response).toBe('Done.');
  expect(ran(thread).sort()).toEqual(['pay', 'search', 'send_mail']);
  expect(await failures(thread)).toEqual(['pay outcome_unknown']);
  expect(requestsOf(member)).toHaveLength(3);
  expect(await memberRows(thread)).toEqual([
    { agent_name: 'researcher', tool_call: null, prediction: 'Checked.' },
  ]);
});
