import { call, calling, Desk } from '../support/long-work';
import { latch, never, until } from '../support/until';

const STEER = { isSteer: true };
let desk, work;
afterEach(() => desk.current.stop(0));

/** Resolves while the first turn's tool runs. */
async function inMidTool(agent, { model = calling(['work']), endUser, first, others } = {}) {
  work = latch();
  const tools = { work: { execute: () => work }, ask: { wait: 'client' } };
  desk = await Desk.open(model, { agents: { default: { tools, ...agent }, ...others } }, endUser);
  const turnId = await desk.say('Deploy.', first);
  await desk.untilLogged('ActionStarted');
  return turnId;
}
async function finish() {
  work.open('Done.');
  await desk.rest();
  return desk.all('ThreadStarted').length;
}

test('it joins at the next step, ahead of queued messages, and running tools finish', async () => {
  const turnid = await inMidTool();
  await desk.say('Later.');
  const ids = [await desk.say('Skip the EU.', STEER), await desk.say('And Asia.', STEER)];
  expect(await finish()).toBe(2);

  expect(desk.all('MessageJoined')).toMatchObject(
    ids.map((message_id) => ({ message_id, turnid, iteration: 2 })),
  );
  const first = ['user: Deploy.', 'assistant: work', 'tool: Done.', 'user: Skip the EU.', 'user: And Asia.'];
  expect(desk.requests[1].messages).toHaveLength(first.length);
  expect(desk.shown.slice(0, 7)).toEqual([...first, 'assistant: Noted.', 'user: Later.']);
});

test('one that comes during the last step gets a step of its own, also at maxSteps', async () => {
  const answer = latch();
  desk = await Desk.open(() => (desk.requests.length === 1 ? answer : 'Skipped.'), {
    agents: { default: { maxSteps: 1 } },
  });
  await desk.say('Deploy.');
  await until(() => desk.requests.length === 1);
  await desk.say('Skip the EU.', STEER);
  answer.open('Deployed.');
  await desk.rest();

  expect(desk.shown).toEqual(['user: Deploy.', 'assistant: Deployed.', 'user: Skip the EU.']);
  expect(desk.all('ThreadCompleted')).toMatchObject([{ response: 'Skipped.' }]);
});

test('a repeat joins once, and a joined one cannot be replaced by itself', async () => {
  await inMidTool();
  const messageId = await desk.say('Skip the EU.', STEER);
  await finish();

  expect(await desk.command('SendMessage', { messageId, content: 'Skip the EU.', ...STEER })).toMatchObject({
    changed: false,
  });
  await expect(desk.say('Skip Asia.', { replaces: messageId })).rejects.toThrow('message_joined');
  expect(desk.all('MessageReceived')).toHaveLength(2);
});

test('a stop that names a joined steer stops its turn', async () => {
  await inMidTool(
    {},
    { model: (request) => (desk.requests.length === 1 ? calling(['work'])(request) : never()) },
  );
  const turnId = await desk.say('Skip the EU.', STEER);
  work.open();
  await desk.untilLogged('MessageJoined');
  await desk.command('StopThread', { turnId, atVersion: 0 });

  await desk.untilLogged('ThreadStopped');
});

describe('it is an ordinary message', () => {
  test('with no turn, and while the turn is paused', async () => {
    await inMidTool({}, { model: calling(['ask']), first: STEER });
    await desk.rest();
    await desk.say('Skip the EU.', STEER);
    expect(desk.all('MessageReceived').map(({ steers }) => steers)).toEqual([undefined, undefined]);
  });

  test('if its turn is stopped before reading it', async () => {
    await inMidTool({}, { model: () => (desk.requests.length === 1 ? [call('work')] : 'Fine.') });
    const turnid = await desk.say('Skip the EU.', STEER);
    await desk.stop();
    await desk.rest();
    expect(desk.all('ThreadCompleted')).toMatchObject([{ turnid, response: 'Fine.' }]);
  });

  test.each([
    ['a grant of its own', { tools: ['ask'] }],
    ['another agent', { agent: 'other' }],
    ['a schema of its own', { outputSchema: { type: 'object' } }],
    ['other roles', { caller: { userId: 'ada', endUser: { roles: [], context: {} } } }],
  ])('with %s', async (_, fields) => {
    const model = () => (desk.requests.length === 1 ? [call('work')] : '{}');
    await inMidTool(
      {},
      { model, endUser: { roles: ['staff'], context: {} }, others: { other: { access: ['staff'] } } },
    );
    await desk.say('Skip the EU.', { ...STEER, ...fields });
    expect([await finish(), desk.all('MessageJoined')]).toEqual([2, []]);
  });

  test('past 100 of them', async () => {
    await inMidTool();
    for (let count = 0; count <= 100; count++) await desk.say(`Steer ${count}.`, STEER);
    expect([await finish(), desk.all('MessageJoined').length]).toEqual([2, 100]);
  });
});

test("it passes the running agent's onMessage, and one that is blocked never joins", async () => {
  const onMessage = ({ content }) =>
    content === 'Bad.' ? { block: 'No.' } : { content: content.replace('123', '***') };
  const tools = { work: { execute: () => work } };
  await inMidTool({}, { first: { agent: 'ops' }, others: { ops: { tools, hooks: { onMessage } } } });
  await desk.say('Use 123.', STEER);
  await desk.say('Bad.', STEER);
  await finish();

  expect(desk.shown.at(-1)).toBe('user: Use ***.');
  expect(desk.all('ThreadCompleted').map(({ response }) => response)).toEqual(['Noted.', 'No.']);
});

test.each([false, true])(
  'it outlasts the steps around it in a turn that outgrows its context (compact: %s)',
  async (compact) => {
    work = latch();
    let steps = 0;
    const model = ({ tools }) =>
      tools.length === 0
        ? 'Notes.'
        : ++steps < 40
          ? [call('work', { steps, text: 'x'.repeat(200) })]
          : 'Done.';
    const agent = { tools: { work: { execute: () => work } }, maxContextCharacters: 2000, compact };
    desk = await Desk.open(model, { agents: { default: agent }, isScripted: false });
    await desk.say('Deploy.');
    await desk.untilLogged('ActionStarted');
    await desk.say('Skip the EU.', STEER);
    await finish();

    expect(desk.shown.length).toBeLessThan(40);
    expect(desk.shown.filter((line) => line.includes('Skip the EU.'))).toEqual(['user: Skip the EU.']);
  },
);
