import { checkConfig } from '@threadlog/runtime';
import { calling, Desk } from '../support/long-work';
import { scriptedAgents } from '../support/scripted-agents';

const tools = {
  nap: { durable: true, execute: (_, ctx) => ctx.sleep('2d') },
  job: { wait: 'callback', background: true, execute: () => {} },
};
const agents = { default: { handoffs: ['billing'] }, billing: { tools } };

let desk;
afterEach(() => desk.current.stop(0));

async function brokenBy(next) {
  const found = [];
  for await (const { kind, broken } of checkConfig(
    await scriptedAgents(() => '', { agents: next }),
    desk.log,
  ))
    if (broken) found.push(`${kind}: ${broken}`);
  return found;
}

test('it finds a sleeping call that could not go on, and a queued message that follows a handoff', async () => {
  desk = await Desk.open(calling(['transfer_to_billing'], ['nap']), { agents });
  await Promise.all([desk.say('Go.'), desk.say('And then?')]);
  await desk.rest();

  expect(await brokenBy(agents)).toEqual([]);
  expect(await brokenBy({ ...agents, billing: { tools: { nap: { execute: () => {} } } } })).toEqual([
    'waiting_call: the tool is no longer durable',
  ]);
  expect(await brokenBy({ default: {} })).toContain('queued_message: the agent "billing" no longer exists');
});

test('it finds a background job whose agent is gone', async () => {
  desk = await Desk.open(calling(['job']), { agents });
  await desk.ask('Go.', { agent: 'billing' });

  expect(await brokenBy(agents)).toEqual([]);
  expect(await brokenBy({ default: {} })).toEqual(['waiting_call: the agent "billing" no longer exists']);
});
