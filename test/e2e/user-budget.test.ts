import { randomUUID } from 'node:crypto';
import { json } from '../support/operations';
import { openStream } from '../support/sse';
import { useStack } from '../support/stack';
import { latch, never, until } from '../support/until';
import { call } from '../support/world';

// Each step of the scripted model costs ten cents.
const price = { input: 10_000, output: 0 };
const config = {
  tools: { lookup: {} },
  agents: {
    default: { price, members: ['clerk'] },
    clerk: { price },
    brief: { price: { input: 0, output: 1000 }, access: ['buyer'] },
  },
  // A step of this agent may cost ten cents, and one of the scripted model's costs half a cent.
  extra: 'config.agents.brief.model = { ...model, maxOutputTokens: 100 };',
  userBudget: { usd: 0.3, per: 'month' },
};
const stack = useStack({ config, services: ['engine', 'engine', 'projector', 'gateway'] });
const customer = (user = randomUUID(), tenant = 'acme') => stack.actingFor(user, { tenant, roles: 'buyer' });
const stateOf = async (user, steps = ['Done.']) => (await user.play(steps)).turn.state;

test("it stops a user's next model call in any conversation, says why, and stops nobody else", async () => {
  const ada = customer('ada');
  expect(await stateOf(ada)).toBe('Completed');
  const { thread, prompt, turn } = await ada.play(() => [call('lookup')]);
  expect([turn.state, stack.world.requestsFor(prompt).length]).toEqual(['Failed', 2]);
  expect((await stack.eventOf(thread, 'ThreadFailed')).data).toMatchObject({
    reason: 'budget_exceeded',
    error: expect.stringContaining('$0.3 this month, which reaches userBudget (0.3)'),
  });
  const { turns } = await ada.ok('GET', `/api/conversations/${thread}/state`);
  expect(turns[0].error).toMatch(
    /^You have used up your budget for this month\. It starts again on \d{4}-\d\d-01/,
  );

  const refused = await ada.play(['Never said.']);
  expect([refused.turn.state, stack.world.requestsFor(refused.prompt)]).toEqual(['Failed', []]);
  expect([await stateOf(customer('ada', 'globex')), await stateOf(customer())]).toEqual([
    'Completed',
    'Completed',
  ]);
});

test("a member's steps count", async () => {
  const task = stack.world.script(() => [call('lookup')]);
  expect(await stateOf(customer(), [[call('clerk', { task })], 'Never said.'])).toBe('Failed');
  expect(stack.world.requestsFor(task)).toHaveLength(2);
});

const spentBy = async (user) => {
  const { thread } = await user.play(['Never said.']);
  return Number(/spent \$([\d.]+)/.exec((await stack.eventOf(thread, 'ThreadFailed')).data.error)[1]);
};

test('128 messages at once, on two engines, overshoot it by no step', async () => {
  const user = customer();
  const sent = await Promise.all(Array.from({ length: 128 }, () => user.send(['Done.'])));
  const turns = (await Promise.all(sent.map(({ thread }) => user.settled(thread)))).flat();

  expect(turns.filter(({ state }) => state === 'Completed')).toHaveLength(3);
  expect(sent.flatMap(({ prompt }) => stack.world.requestsFor(prompt))).toHaveLength(3);
  expect(await spentBy(user)).toBe(0.3);
});

test('steps run together while the most that they may cost fits, and the next waits for one of them', async () => {
  const [user, holds] = [customer(), [latch(), latch(), latch(), latch()]];
  const asked = ({ prompt }) => stack.world.requestsFor(prompt).length;
  const sent = [];
  for (const hold of holds) {
    sent.push(await user.send([{ text: 'Done.', hold }], { agent: 'brief' }));
    if (sent.length < 4) await until(() => asked(sent.at(-1)));
  }
  await stack.eventOf(sent[3].thread, 'ThreadStarted');
  expect(await stateOf(customer())).toBe('Completed');
  expect(asked(sent[3])).toBe(0);

  holds[0].open();
  await until(() => asked(sent[3]));
  for (const hold of holds) hold.open();
  for (const { thread } of sent) expect((await user.settled(thread))[0].state).toBe('Completed');
});

describe('a try that has no bill is charged by estimate, and marked', () => {
  // 400 bytes are taken for 100 tokens, which cost ten cents with this agent.
  const TEXT = 'abc '.repeat(100);
  const ESTIMATED = { usage: { output_tokens: 100 }, cost_usd: '0.1' };
  const agent = 'brief';

  test('when it is stopped', async () => {
    const user = stack.as(await stack.user(randomUUID()));
    const threads = [];
    for (let answers = 0; answers < 3; answers++) {
      const thread = await user.newThread();
      const stream = await openStream(stack.gateway, `/api/chat/events?thread_id=${thread}`, user);
      await user.send([{ text: TEXT, hold: never() }], { thread, agent });
      await until(
        () =>
          stream.frames.map(({ data }) => (data.type === 'stream_chunk' ? data.content : '')).join('') ===
          TEXT,
      );
      stream.close();
      await user.ok('POST', '/api/chat/stop', { thread_id: thread });
      expect((await stack.eventOf(thread, 'ThreadStopped')).data).toMatchObject({
        cut_step: true,
        cost_usd: '0',
        estimated: ESTIMATED,
      });
      threads.push(thread);
    }
    const expectInStats = async () =>
      expect((await user.ok('GET', '/api/stats')).users).toMatchObject([
        { cost_usd: '0', estimated_cost_usd: '0.3' },
      ]);
    await user.settled(threads[2]);
    await expectInStats();
    await json(stack, ['erase', threads[0]]);
    await expectInStats();
    expect(await spentBy(user)).toBe(0.3);
  });

  test('when it is stopped before its first word, for what it has read', async () => {
    const user = customer();
    const { thread, prompt } = await user.send([never]);
    await until(() => stack.world.requestsFor(prompt).length === 1);
    await user.ok('POST', '/api/chat/stop', { thread_id: thread });
    const { estimated } = (await stack.eventOf(thread, 'ThreadStopped')).data;

    expect(estimated.usage).toMatchObject({ input_tokens: expect.any(Number), output_tokens: 0 });
    expect(await spentBy(user)).toBe(Number(estimated.cost_usd));
  });

  const endsWith = (delta, finish_reason) => (_body, response) => {
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
  };
  const inTurn = (...tries) => [(...asked) => tries.shift()(...asked)];
  const longCall = { index: 0, id: 'a', type: 'function', function: { name: 'lookup', arguments: TEXT } };

  test.each([
    ['breaks off in its text', endsWith({ content: TEXT })],
    ['breaks off in a call', endsWith({ tool_calls: [longCall] })],
  ])('when it %s, and the next answers', async (_name, broken) => {
    const { thread } = await customer().play(
      inTurn(broken, () => 'Done.'),
      { agent },
    );
    expect((await stack.eventOf(thread, 'StepCompleted')).data).toMatchObject({ estimated: ESTIMATED });
  });

  test('when its provider gives no usage', async () => {
    const user = customer();
    for (let answers = 0; answers < 3; answers++)
      await user.play([endsWith({ content: TEXT }, 'stop')], { agent });
    expect(await spentBy(user)).toBe(0.3);
  });

  test('but not when it was refused', async () => {
    const refused = (_body, response) => void response.writeHead(503).end('{}');
    const { thread } = await customer().play(
      inTurn(refused, () => 'Done.'),
      { agent },
    );
    expect((await stack.eventOf(thread, 'StepCompleted')).data).not.toHaveProperty('estimated');
  });
});

test('neither deleting, erasing nor a new engine gives the money back', async () => {
  const user = customer('bob');
  const { thread } = await user.play(() => [call('lookup')]);
  await user.ok('DELETE', `/api/conversations/${thread}`);
  await json(stack, ['erase', '--user', 'bob']);
  await Promise.all(stack.processes.filter(({ name }) => name === 'engine').map((engine) => engine.stop()));
  await stack.run('engine');
  expect(await stateOf(user)).toBe('Failed');
});

test('an engine does not start with a model whose cost it cannot count', async () => {
  stack.writeConfig({ ...config, extra: '', agents: { default: {} } });
  expect(await stack.cli(['engine'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('set agents.default.price'),
  });
});
