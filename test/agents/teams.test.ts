// The rules of teams and grants, on the in-memory runtime. test/e2e has what needs the servers.
import { testAgent } from '@threadlog/testing';

const route = { type: 'object', properties: { to: { enum: ['sales', 'support'] } }, required: ['to'] };
let chat, ran;

async function chatWith(script, options) {
  ran = [];
  const tool = (name) => ({ execute: () => ran.push(name) });
  const tools = {
    search: tool('search'),
    send_mail: tool('send_mail'),
    refund: { ...tool('refund'), approval: true },
  };
  const model = { provider: 'openai', name: 'gpt-5' };
  const agents = {
    default: { model, tools, members: ['researcher', 'router'] },
    researcher: { model, tools, members: ['clerk'] },
    clerk: { model, tools, members: ['clerk'], maxSteps: 3 },
    router: { model, output: route },
    serial: { model, members: ['researcher'], maxParallel: 1 },
  };
  chat = await testAgent({ agents, maxDepth: 2 }, { model: script, ...options });
}
afterEach(() => chat.close());

const calls = (...names) => ({ calls: names.map((name) => [name]) });
const ask = (...members) => ({ calls: members.map((member) => [member, { task: 'Do it.' }]) });
const dataOf = (type) => chat.events.filter((event) => event.type === type).map(({ data }) => data);
const failures = () => dataOf('ActionFailed').map(({ action_name, reason }) => `${action_name} ${reason}`);
const offeredTo = (agent) => chat.requests.find((request) => request.agent === agent).tools;

test('with maxParallel 1 members run in sequence', async () => {
  const researcher = [calls('search'), 'Found.', calls('search'), 'Found.'];
  await chatWith({ serial: [ask('researcher', 'researcher'), 'Done.'], researcher }, { agent: 'serial' });
  const { events } = await chat.send('Go.');

  expect(events.filter(({ data }) => data.action_name === 'researcher').map(({ type }) => type)).toEqual([
    'ActionStarted',
    'ActionExecuted',
    'ActionStarted',
    'ActionExecuted',
  ]);
});

test("a member's failure is a failed call, and its parent goes on", async () => {
  await chatWith({
    default: [ask('router'), ask('router'), calls('researcher'), ask('researcher'), 'Done.'],
    router: [...Array(3).fill('{"to": "nobody"}'), 'Sales, I think.'],
    researcher: [ask('clerk'), 'Gave up.'],
    clerk: Array(3).fill(calls('search')),
  });

  expect((await chat.send('Go.')).response).toBe('Done.');
  expect(dataOf('ActionFailed').map(({ error }) => error)).toEqual([
    expect.stringMatching(/output schema: answer\.to must be equal to one of/),
    expect.stringContaining('not JSON'),
    expect.stringContaining("required property 'task'"),
    expect.stringContaining('"clerk" reached maxSteps (3)'),
  ]);
});

test("an answer of the thread's own agent must fit its output schema too", async () => {
  await chatWith(['{"to":"sales"}', '{}'], { agent: 'router' });

  expect((await chat.send('Go.')).response).toBe('{"to":"sales"}');
  await chat.send('Again.');
  expect(dataOf('ThreadFailed')).toMatchObject([{ reason: 'invalid_output' }]);
});

test('an agent at maxDepth is offered no members, and cannot call one', async () => {
  await chatWith([ask('researcher'), ask('clerk'), ask('clerk'), 'Did it myself.', 'Found.', 'Done.']);
  await chat.send('Go.');

  expect(offeredTo('clerk')).toEqual(['search', 'send_mail', 'refund']);
  expect(failures()).toEqual(['clerk not_permitted']);
});

test('"always" clears the tool for the agent that asked, not a tool of that name in another', async () => {
  await chatWith([calls('refund'), calls('refund'), ask('researcher'), calls('refund'), 'Denied.', 'Done.']);
  const asked = await chat.send('Go.');
  const { gates } = await chat.approve(asked.gates[0].id, { always: true });
  await chat.deny(gates[0].id);

  expect(gates).toMatchObject([{ agent: 'researcher' }]);
  expect(ran).toEqual(['refund', 'refund']);
});

test('an empty grant permits nothing, not even a member', async () => {
  await chatWith([ask('researcher'), 'Done.']);
  await chat.send('Go.', { tools: [] });

  expect(offeredTo('default')).toEqual([]);
  expect(failures()).toEqual(['researcher not_permitted']);
});
