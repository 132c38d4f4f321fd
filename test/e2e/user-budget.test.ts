import { randomUUID } from 'node:crypto';
import { json } from '../support/operations';
import { useStack } from '../support/stack';
import { latch, until } from '../support/until';
import { call } from '../support/world';

// Each step of the scripted model costs ten cents.
const price = { input: 10_000, output: 0 };
const config = {
  tools: { lookup: {} },
  agents: { default: { price, members: ['clerk'] }, clerk: { price } },
  userBudget: { usd: 0.3, per: 'month' },
};
const stack = useStack({ config, services: ['engine', 'engine', 'projector', 'gateway'] });
const customer = (user = randomUUID(), tenant = 'acme') => stack.actingFor(user, { tenant });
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

test('it is overshot by the steps that were under way, and each of them is counted', async () => {
  const [user, hold] = [customer(), latch()];
  const sent = await Promise.all(Array.from({ length: 8 }, () => user.send([{ text: 'Done.', hold }])));
  await until(() => sent.every(({ prompt }) => stack.world.requestsFor(prompt).length === 1));
  hold.open();
  for (const { thread } of sent) await user.settled(thread);

  const { thread } = await user.play(['Never said.']);
  expect((await stack.eventOf(thread, 'ThreadFailed')).data.error).toContain('spent $0.8 ');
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
  stack.writeConfig({ ...config, agents: { default: {} } });
  expect(await stack.cli(['engine'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('set agents.default.price'),
  });
});
