import { testAgent } from '../../libs/testing/src';
import { latch } from '../support/until';

const model = { provider: 'anthropic', name: 'claude-sonnet-4-5' };
const HOUR_MS = 3_600_000;
const calls = (...names) => ({ calls: names.map((name) => [name]) });

let chats;
beforeEach(() => (chats = []));
afterEach(() => Promise.all(chats.map((chat) => chat.close())));

async function open(agent, options, { agents, ...settings } = {}) {
  const chat = await testAgent({ agents: { default: { model, ...agent }, ...agents }, ...settings }, options);
  chats.push(chat);
  return chat;
}

const timeOf = (chat, holds) => Date.parse(chat.events.find(holds).time);
const hoursUntil = (chat, holds) => Math.round((timeOf(chat, holds) - timeOf(chat, () => true)) / HOUR_MS);
const lastShown = (chat) => chat.requests.at(-1).messages.map(({ role, text }) => `${role}: ${text}`);

describe('a durable tool', () => {
  let effects;
  beforeEach(() => (effects = []));
  const onboard = {
    durable: true,
    async execute(_, ctx) {
      await ctx.step('reserve', () => effects.push('reserve'));
      await ctx.step('check', () => Promise.reject(new Error('No stock.'))).catch(() => {});
      ctx.progress({ done: 1 });
      await ctx.sleep('1d');
      await ctx.attach({ filename: 'invoice.csv', mediaType: 'text/csv', data: 'a,é' });
      ctx.progress({ done: 2 });
      await ctx.sleep('1d');
      await ctx.step('mail', () => effects.push('mail'));
      return 'Onboarded.';
    },
  };
  const begin = () => open({ tools: { onboard } }, { model: [calls('onboard'), 'Done.', 'Next.'] });

  test('shows its steps, progress and sleep, and sleeps until its time has come', async () => {
    const chat = await begin();
    const asleep = await chat.send('Onboard Ada');
    expect(asleep).toMatchObject({ state: 'paused', waiting: [] });
    const [call] = asleep.calls;
    expect(call).toMatchObject({ status: 'paused', progress: [{ done: 1 }] });
    expect(call.steps).toEqual([
      { name: 'reserve', status: 'succeeded' },
      { name: 'check', status: 'failed', error: 'No stock.' },
      { name: 'sleep#1', status: 'sleeping' },
    ]);
    expect(Math.round((Date.parse(call.sleepsUntil) - Date.now()) / HOUR_MS)).toBe(24);

    expect(await chat.advance('23h')).toEqual(asleep);
    const { calls: later } = await chat.advance(HOUR_MS);
    expect(later[0].downloads).toEqual([
      { filename: 'invoice.csv', mediaType: 'text/csv', data: Buffer.from('a,é'), text: 'a,é' },
    ]);
    expect(later[0].progress).toEqual([{ done: 1 }, { done: 2 }]);
    expect(effects).toEqual(['reserve']);
  });

  test('passes through two sleeps in one advance, which resolves with its turn and not with the next', async () => {
    const chat = await begin();
    const { id } = await chat.send('Onboard Ada');
    await chat.send('And then?');

    const turn = await chat.advance('2d');
    expect(turn).toMatchObject({ id, response: 'Done.', calls: [{ output: 'Onboarded.' }] });
    expect(turn.calls[0]).not.toHaveProperty('sleepsUntil');
    expect(effects).toEqual(['reserve', 'mail']);
    expect(hoursUntil(chat, ({ type }) => type === 'FileAttached')).toBe(24);
    expect(await chat.advance('1w')).toMatchObject({ response: 'Next.' });
  });

  test('starts no further step after a stop', async () => {
    const chat = await begin();
    await chat.send('Onboard Ada');
    await chat.stop();

    const { state, calls: made } = await chat.advance('3d');
    expect([state, made[0].steps.at(-1).status, effects]).toEqual(['stopped', 'cancelled', ['reserve']]);
  });
});

test('advance expires a gate, a wait and a background job, each at its own time', async () => {
  const tools = {
    refund: { approval: true, execute: () => 'Refunded.' },
    ask: { wait: 'client', waitMs: 2 * HOUR_MS },
    export: { wait: 'callback', background: true, waitMs: 9 * HOUR_MS, execute: () => {} },
  };
  const script = [calls('refund', 'ask', 'export'), 'Nobody answered.', 'The export is lost.'];
  const chat = await open({ tools }, { model: script }, { gateExpiryMs: 5 * HOUR_MS });
  await chat.send('Go');

  expect(await chat.advance('6h')).toMatchObject({
    response: 'Nobody answered.',
    waiting: [{ name: 'export' }],
  });
  expect(await chat.advance('1d')).toMatchObject({ response: 'The export is lost.' });
  expect([
    hoursUntil(chat, ({ data }) => data.reason === 'timeout'),
    hoursUntil(chat, ({ data }) => data.resolution === 'expired'),
    hoursUntil(chat, ({ data }) => data.job?.outcome === 'timeout'),
  ]).toEqual([2, 5, 9]);
});

test('a call shows every value that its generator yields', async () => {
  const execute = function* () {
    yield* [1, 2, 2, 3, 'Counted.'];
  };
  const chat = await open({ tools: { count: { execute } } }, { model: [calls('count'), 'Done.'] });

  const [{ progress, output }] = (await chat.send('Count')).calls;
  expect([progress.slice(0, 4), output]).toEqual([[1, 2, 2, 3], 'Counted.']);
});

test('advance refuses what is no length of time', async () => {
  const chat = await open({}, { model: [] });
  await expect(chat.advance('2m')).rejects.toThrow('advance takes milliseconds, or a number and a unit');
  await expect(chat.advance(Infinity)).rejects.toThrow('advance takes milliseconds');
  await expect(chat.advance(-1)).rejects.toThrow('cannot move the clock back');
  await expect(chat.advance('1d')).rejects.toThrow('No message has been sent');
});

test("the answer of a background job resolves with the job's turn", async () => {
  const tools = { export: { wait: 'callback', background: true, execute: () => {} } };
  const chat = await open({ tools }, { model: [calls('export'), 'Started.', 'It has 7 rows.'] });
  const { id, waiting } = await chat.send('Export');

  const turn = await chat.answer(waiting[0].id, { output: '7 rows' });
  expect(turn).toMatchObject({ response: 'It has 7 rows.', id: expect.not.stringContaining(id) });
  expect(lastShown(chat).at(-1)).toMatch(/^user: \[The background job of "export".*\]\n7 rows$/);
});

describe('a steer', () => {
  test.each([undefined, 'ops'])('joins while a tool of the agent %s runs', async (agent) => {
    const [started, finish] = [latch(), latch()];
    const tools = { deploy: { execute: () => (started.open(), finish.then(() => 'Deployed.')) } };
    const script = [calls('deploy'), 'Skipped.'];
    const chat = await open({ tools }, { model: script, agent }, { agents: { ops: { model, tools } } });
    const sent = chat.send('Deploy');
    await started;

    const steered = chat.send('Skip the EU', { mode: 'steer' });
    finish.open();
    expect(await steered).toEqual(await sent);
    expect(await steered).toMatchObject({ response: 'Skipped.' });
    expect(lastShown(chat).slice(-2)).toEqual(['tool: Deployed.', 'user: Skip the EU']);
  });

  test('that finds the turn paused, or none, has a turn of its own', async () => {
    const tools = { refund: { approval: true, execute: () => 'Refunded.' } };
    const chat = await open({ tools }, { model: ['Hello.', calls('refund')] });
    expect(await chat.send('Hi', { mode: 'steer' })).toMatchObject({ response: 'Hello.' });
    await chat.send('Refund');
    expect(await chat.send('Half of it', { mode: 'steer' })).toMatchObject({ state: 'queued' });
  });
});

test("a tool reads a message's files", async () => {
  const execute = async (_, { files: [notes, photo] }) => [await notes.text(), [...(await photo.read())]];
  const chat = await open({ tools: { read: { execute } } }, { model: [calls('read'), 'Read.'] });
  const files = [
    { filename: 'notes.txt', mediaType: 'text/plain', data: 'é' },
    { mediaType: 'image/png', data: Buffer.from([137, 80]) },
  ];

  expect((await chat.send('Read these', { files })).calls).toMatchObject([{ output: '["é",[137,80]]' }]);
});

describe('handing over', () => {
  const agents = { triage: { model, handoffs: ['billing', 'human'] }, billing: { model } };

  test('takes each step from the script of the agent that has the conversation', async () => {
    const script = { triage: [calls('transfer_to_billing')], billing: ['Refunded.', 'Welcome.'] };
    const chat = await open({}, { model: script, agent: 'triage' }, { agents });

    expect(await chat.send('Refund')).toMatchObject({ response: 'Refunded.' });
    expect(await chat.send('Thanks')).toMatchObject({ response: 'Welcome.' });
  });

  test('lets a person reply, and give the conversation back', async () => {
    const tools = { refund: { approval: true, execute: () => 'Refunded.' } };
    const script = { default: [calls('refund')], billing: ['Back.'] };
    const chat = await open({ tools }, { model: script }, { agents, operators: ['support'] });
    await expect(chat.reply('Too soon')).rejects.toThrow('not_with_person');
    await chat.send('Refund');

    expect(await chat.assign('human')).toMatchObject({ state: 'stopped' });
    expect(await chat.send('Hello?')).toMatchObject({ state: 'completed', response: null });
    await expect(chat.reply('No.', { by: { roles: ['sales'] } })).rejects.toThrow('Refused');
    const { response, events } = await chat.reply('Grace here.', {
      by: { userId: 'grace', roles: ['support'] },
    });
    expect([response, events.at(-1).data.replied_by]).toEqual(['Grace here.', 'grace']);

    expect(await chat.assign('billing')).toBeUndefined();
    expect(await chat.send('Thanks')).toMatchObject({ response: 'Back.' });
    expect(lastShown(chat)).toEqual(expect.arrayContaining(['user: Hello?', 'assistant: Grace here.']));
  });
});
