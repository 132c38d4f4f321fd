import { ForgetfulStack } from '../support/lost-log';
import { latch, until } from '../support/until';
import { call } from '../support/world';

const config = {
  tools: { slow: {}, render: { wait: 'callback', background: true } },
  extra: `config.agents.default.tools.onboard = {
    durable: true,
    execute: (_, ctx) => ctx.step('reserve', () => {}).then(() => ctx.sleep('2d')),
  };`,
};
const stack = new ForgetfulStack();
beforeAll(() => stack.start({ config }));
afterAll(() => stack.stop());

test("`history` quotes a steer, and neither a job's report nor a person's reply", async () => {
  const release = latch();
  stack.world.handlers.slow = () => release;
  const { thread } = await stack.send([[call('render'), call('slow')]], { prompt: 'Render it' });
  const job = await until(() => stack.world.runsIn(thread).find(({ name }) => name === 'render'));
  await stack.send(['Started.'], { thread, prompt: 'In colour', mode: 'steer' });
  await stack.callBack(job, { output: 'film.mp4' });
  const report = (await stack.events(thread, 'MessageReceived')).at(-1).data.content;
  stack.world.script(['It is ready.'], report);
  release.open('OK');
  await stack.settled(thread);
  await stack.ok('POST', `/api/conversations/${thread}/assign`, { to: 'human' });
  await stack.ok('POST', `/api/conversations/${thread}/replies`, { content: 'Enjoy it.' });
  const { replied_by } = (await stack.settled(thread)).at(-1);

  const [steered, ...later] = (await stack.cli(['history', thread])).stdout.trim().split('\n\n');
  expect(steered).toMatch(/^> Render it\n> \n> In colour\n {2}✓ render.*\n {2}✓ slow: OK\nStarted\.$/);
  expect(later).toEqual([`${report}\nIt is ready.`, `[Reply by ${replied_by}]\nEnjoy it.`]);
});

test('`held` says where the log ends within a durable call, of which the tables know nothing', async () => {
  const { thread } = await stack.send([[call('onboard')]]);
  await stack.eventOf(thread, 'ActionSleeping');
  await stack.backUp();
  await stack.restore();

  const steps = [
    { name: 'reserve', status: 'succeeded' },
    { name: 'sleep#1', status: 'sleeping' },
  ];
  expect(await stack.held()).toMatchObject([{ ran: [], unfinished: [{ tool_name: 'onboard', steps }] }]);
  expect((await stack.cli(['held'])).stdout).toContain(
    'onboard: the log ends at its step sleep#1 (sleeping). Later steps may have run',
  );
});
