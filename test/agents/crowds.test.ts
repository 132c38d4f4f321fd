import { InMemory } from '../support/in-memory';
import { scriptedAgents } from '../support/scripted-agents';
import { latch, never } from '../support/until';

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));
const pass = (seconds) => jest.advanceTimersByTimeAsync(seconds * 1000);
const after = (seconds, value) => new Promise((resolve) => setTimeout(resolve, seconds * 1000, value));
const callOnce = ({ messages }) => (messages.length === 1 ? [{ id: 'a', name: 'pay', args: {} }] : 'Done.');
const withTool = (pay, settings) => ({
  agents: { default: { tools: { pay: { description: 'Pays', ...pay } } } },
  ...settings,
});

let world, asked;
beforeEach(() => {
  jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask'] });
  [world, asked] = [new InMemory(), []];
});
afterEach(() => jest.useRealTimers());

/** `deliveries` counts its wake-ups. */
async function started(answer, config) {
  const model = (request) => {
    asked.push(request.messages[0].text.slice(0, 20));
    return answer(request);
  };
  const engine = world.engine(await scriptedAgents(model, config));
  const takeWakeUps = engine.log.takeWakeUps.bind(engine.log);
  engine.deliveries = 0;
  engine.log.takeWakeUps = (id, handle, signal) =>
    takeWakeUps(id, (wakeUp) => handle(wakeUp, engine.deliveries++), signal);
  await Promise.all([engine.start(), pass(0.1)]);
  return engine;
}

const lastTypes = async (sent) => [
  ...new Set(await Promise.all(sent.map(async (one) => (await world.events(one)).at(-1).type))),
];

describe('slots', () => {
  test('by default a backend has 900 slow threads at once, an end user 32, and others still begin', async () => {
    const engine = await started(never);
    await times(950, () => world.send(engine, 'backend', { userId: 'backend' }));
    await times(40, () => world.send(engine, 'eve', { userId: 'eve', isEndUser: true }));
    await world.send(engine, 'bob', { userId: 'bob', isEndUser: true });
    await pass(1);

    const count = (who) => asked.filter((text) => text === who).length;
    expect(['backend', 'eve', 'bob'].map(count)).toEqual([900, 32, 1]);
  });

  test('large conversations share concurrencyBytes, and keep no small one waiting', async () => {
    const engine = await started(never, { concurrencyBytes: 4_000_000 });
    const sendLarge = (userId) => world.send(engine, userId.padEnd(500_000), { userId, isEndUser: true });
    await times(10, () => sendLarge('eve'));
    await pass(1);
    expect(asked).toHaveLength(2);

    await times(10, (index) => sendLarge(`user ${index}`));
    await world.send(engine, 'Hello.', { userId: 'bob' });
    await pass(1);
    expect([asked.length, asked.at(-1)]).toEqual([9, 'Hello.']);
  });

  test('a queue of 1,000 costs at most 50 deliveries a second and no read, and all of it runs', async () => {
    const answer = latch();
    const engine = await started(() => answer, { concurrency: 1 });
    const sent = await times(1001, () => world.send(engine, 'Hello.'));
    await pass(2);
    const [before, head] = [engine.deliveries, jest.spyOn(engine.log, 'head')];
    await pass(60);

    // The one that runs is looked at 40 times.
    expect(engine.deliveries - before).toBeLessThanOrEqual(50 * 60 + 40);
    expect(new Set(head.mock.calls.map(([id]) => id))).toEqual(new Set([sent[0].conversationId]));
    answer.open('Hi.');
    await pass(2);
    expect(await lastTypes(sent)).toEqual(['ThreadCompleted']);
  });

  test('a message that waits can be stopped, and gives up its place', async () => {
    const engine = await started(never, { concurrency: 1 });
    await world.send(engine, 'Runs.');
    const { conversationId, caller, messageId } = await world.send(engine, 'Waits.');
    const loads = async () => (await Promise.all([world.server.connect().bus.loads(1000), pass(1)]))[0];
    await pass(3);
    expect(await loads()).toMatchObject([{ running: 1, waiting: 1, longest_wait_ms: 3000 }]);

    await engine.handle({ type: 'StopThread', conversationId, caller, atVersion: 2, turnId: messageId });
    expect(await loads()).toMatchObject([{ running: 1, waiting: 0, longest_wait_ms: 0 }]);
  });

  test('an engine that stops hands its queue on at once', async () => {
    const engine = await started(never, { concurrency: 1 });
    const sent = await times(500, () => world.send(engine, 'Hello.'));
    await pass(2);
    await started(() => 'Hi.');
    await Promise.all([engine.stop(), pass(4)]);
    expect(await lastTypes(sent)).toEqual(['ThreadCompleted']);
  });
});

test('of 1,500 paused threads that come due as an engine starts, it reads 128 at a time, and ends them all', async () => {
  const config = withTool({ approval: true, execute: () => 'Paid.' }, { gateExpiryMs: 60_000 });
  const first = await started(callOnce, config);
  const sent = await times(1500, (index) => world.send(first, 'Pay.', { userId: `user ${index}` }));
  await pass(2);
  await Promise.all([first.stop(), pass(120)]);
  expect(await lastTypes(sent)).toEqual(['GatePaused']);

  const engine = world.engine(await scriptedAgents(callOnce, config));
  const readUpTo = engine.log.readUpTo.bind(engine.log);
  let [reading, most] = [0, 0];
  engine.log.readUpTo = async (...range) => {
    most = Math.max(most, ++reading);
    await after(0.1);
    reading--;
    return readUpTo(...range);
  };
  await Promise.all([engine.start(), pass(10)]);

  expect([most, await lastTypes(sent), world.server.wakeUps.size]).toEqual([128, ['ThreadCompleted'], 0]);
});

describe('an engine that stops', () => {
  async function stoppedDuring(tool, settings) {
    const engine = await started(callOnce, withTool(tool, settings));
    const sent = await world.send(engine, 'Pay.');
    await pass(1);
    const stopping = engine.stop().then(async (dropped) => [dropped, await world.events(sent)]);
    const [[dropped, events]] = await Promise.all([stopping, pass(400)]);
    const { type, data } = events.findLast(({ type }) => type.startsWith('Action'));
    return { dropped, ending: data.reason ?? type };
  }

  test.each([
    ['of 26 s', { execute: () => after(26, 'Paid.') }, 'ActionExecuted'],
    ['with a long timeoutMs', { execute: () => after(290, 'Paid.'), timeoutMs: 300_000 }, 'ActionExecuted'],
    ['that starts a job', { execute: () => after(26), wait: 'callback' }, 'ActionWaiting'],
    ['that never returns', { execute: never }, 'timeout'],
  ])('gives a tool %s its time', async (_name, tool, ending) => {
    expect([await stoppedDuring(tool), world.errors]).toEqual([{ dropped: 0, ending }, []]);
  });

  test('names the call whose result drainMs made it drop', async () => {
    const outcome = await stoppedDuring({ execute: () => after(26, 'Paid.') }, { drainMs: 20_000 });
    expect(outcome).toEqual({ dropped: 1, ending: 'ActionStarted' });
    expect(world.errors).toEqual([
      [expect.objectContaining({ call_id: 'a' }), expect.stringContaining('drainMs (20000)')],
    ]);
  });

  test('drops nothing of a tool that another may run again', async () => {
    const tool = { execute: () => after(26, 'Paid.'), idempotent: true };
    expect(await stoppedDuring(tool, { drainMs: 0 })).toEqual({ dropped: 0, ending: 'ActionStarted' });
  });
});

test("a step's reservation lasts while it runs, and not for long after its engine has died", async () => {
  const config = {
    userBudget: { usd: 1, per: 'day' },
    agents: { default: { price: { input: 0, output: 100 } } },
  };
  const [dying, other] = await Promise.all(
    [never, () => 'Hi.'].map(async (answer) => world.engine(await scriptedAgents(answer, config))),
  );
  await world.send(dying, 'First.');
  await pass(1);
  const waiting = [await world.send(other, 'Second.')];
  await pass(300);
  expect(await lastTypes(waiting)).toEqual(['ThreadStarted']);

  dying.log.state.update = never;
  await pass(31);
  expect(await lastTypes(waiting)).toEqual(['ThreadCompleted']);
});
