// Minutes of a provider's trouble, on the in-memory log and a fake clock. test/models has them on the wire.
import { countBy } from 'es-toolkit/array';
import { buildAgents, builtIn, ModelError } from '@threadlog/runtime';
import { InMemory } from '../support/in-memory';
import { checkedWithoutModels } from '../support/scripted-agents';
import { never } from '../support/until';

const pass = (seconds) => jest.advanceTimersByTimeAsync(seconds * 1000);
const after = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
const busy = (retryAfterMs) => new ModelError('Too many requests (HTTP 429)', 'passing', retryAfterMs);
const fail = (error) => () => Promise.reject(error);
const well = () => 'Done.';

let world, asked, began;
beforeEach(() => {
  jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask'] });
  [world, asked, began] = [new InMemory(), [], Date.now()];
});
afterEach(() => jest.useRealTimers());

const seconds = () => (Date.now() - began) / 1000;
const downFor =
  (length, error = busy()) =>
  () =>
    seconds() < length ? Promise.reject(error) : 'Done.';
const askedOf = (model) => asked.filter((request) => request.model === model);

/** `models` are by name, each a function of the request. An agent names its `models`, or has them all in order. */
async function started(models, { agents = { default: {} }, ...settings } = {}) {
  const built = {};
  for (const [name, answer] of Object.entries(models)) {
    const complete = async (request) => {
      asked.push({ model: name, at: seconds(), text: request.messages[0].text });
      const given = await answer(request);
      const step = typeof given === 'string' ? { text: given } : given;
      return { text: '', reasoning: [], calls: [], bills: [], ...step };
    };
    built[name] = builtIn({ provider: 'test', name, complete });
  }
  const config = checkedWithoutModels({ agents, ...settings });
  for (const [own, agent] of Object.entries(config.agents)) {
    const [model, ...fallbackModels] = (agents[own].model ?? Object.keys(models)).map((name) => built[name]);
    Object.assign(agent, { model, fallbackModels });
  }
  const engine = world.engine(await buildAgents(config, '.', {}));
  await engine.start();
  return engine;
}

const sendMany = (engine, count, options = () => ({})) =>
  Promise.all(Array.from({ length: count }, (_, index) => world.send(engine, `m${index}`, options(index))));
const lastOf = async (message) => (await world.events(message)).at(-1);
const endings = async (messages) => countBy(await Promise.all(messages.map(lastOf)), ({ type }) => type);
const dataOf = async (message, type) =>
  (await world.events(message)).filter((event) => event.type === type).map(({ data }) => data);

test.each([
  [30, busy()],
  [590, new ModelError('Overloaded (HTTP 529)', 'passing')],
])('%i s of trouble fail none of 300 messages, and cost few requests and events', async (length, error) => {
  const engine = await started({ main: downFor(length, error) });
  const messages = await sendMany(engine, 300, (index) => ({ userId: `user ${index}` }));
  await pass(length + 15);

  expect(await endings(messages)).toEqual({ ThreadCompleted: 300 });
  expect(asked.filter(({ at }) => at < length).length).toBeLessThan(25 + length / 5);
  expect(world.server.events.all.length).toBeLessThan(300 * 10);
  expect(world.errors).toEqual([]);
});

test('a thread that waits holds no slot, and a message that comes meanwhile asks nothing', async () => {
  const agents = { default: { model: ['main'] }, other: { model: ['spare'] }, twin: { model: ['main'] } };
  const engine = await started({ main: fail(busy(60_000)), spare: well }, { agents, concurrency: 2 });
  const waiting = await sendMany(engine, 6);
  await pass(1);
  const before = asked.length;
  const [other, twin] = await sendMany(engine, 2, (index) => ({ agent: ['other', 'twin'][index] }));
  await pass(50);

  expect(await endings([...waiting, twin])).toEqual({ StepWaiting: 7 });
  expect(await endings([other])).toEqual({ ThreadCompleted: 1 });
  expect(asked.slice(before).map(({ model }) => model)).toEqual(['spare']);
});

test('under a limit of rate, those that wait return by degrees, and people take turns', async () => {
  const taken = {};
  const tenInASecond = async ({ onProgress }) => {
    const second = Math.floor(seconds());
    taken[second] = (taken[second] ?? 0) + 1;
    await after(0.1);
    if (taken[second] > 10) throw busy();
    onProgress('D');
    await after(2);
    return 'Done.';
  };
  const engine = await started({ main: tenInASecond });
  const many = await sendMany(engine, 300, () => ({ userId: 'mallory' }));
  await pass(5);
  const own = await world.send(engine, 'One question.', { userId: 'ada' });
  await pass(10);
  expect(await endings([own])).toEqual({ ThreadCompleted: 1 });
  expect((await endings(many)).ThreadCompleted).toBeLessThan(200);

  await pass(120);
  expect(await endings(many)).toEqual({ ThreadCompleted: 300 });
  expect(asked.length).toBeLessThan(3 * 300);
});

test('a request that always fails holds up nobody else, and ends with its cause after ten minutes', async () => {
  const broken = new ModelError('Internal error (HTTP 500)', 'passing');
  const engine = await started({
    main: ({ messages }) => (messages[0].text === 'Odd' ? fail(broken)() : 'Done.'),
  });
  const odd = await world.send(engine, 'Odd');
  await pass(300);
  const other = await world.send(engine, 'Plain');
  await pass(295);
  expect(await dataOf(other, 'StepWaiting')).toEqual([]);
  expect(await endings([odd])).toEqual({ StepWaiting: 1 });

  await pass(10);
  expect((await lastOf(odd)).data).toMatchObject({
    reason: 'model_error',
    error: expect.stringContaining('HTTP 500'),
  });
  expect(asked.length).toBeLessThan(60);
});

test('an answer that always breaks off is paid for only a few times', async () => {
  const dropped = new ModelError('its stream ended before the answer did.', 'passing');
  const main = ({ onProgress }) => (onProgress('Well'), Promise.reject(dropped));
  const message = await world.send(await started({ main }), 'Go.');
  await pass(605);
  expect((await lastOf(message)).data.reason).toBe('model_error');
  expect(asked.length).toBeLessThanOrEqual(20);
});

test.each([
  ['maxRetries', { maxRetries: 5 }, busy(), 6],
  ['maxRetries of 0', { maxRetries: 0 }, busy(), 1],
  ['modelRetryMs of 0', { modelRetryMs: 0 }, busy(), 3],
  ['a Retry-After beyond the retry time', {}, busy(3_600_000), 1],
])('%s ends it sooner', async (_what, options, error, tries) => {
  const engine = await started({ main: fail(error) }, { agents: { default: options } });
  const message = await world.send(engine, 'Go.');
  await pass(10);
  expect([(await lastOf(message)).data.reason, asked.length]).toEqual(['model_error', tries]);
});

test("the agent's timeoutMs and a stop end a wait when they are due", async () => {
  const agents = { default: {}, hurried: { timeoutMs: 20_000 } };
  const engine = await started({ main: fail(busy(120_000)) }, { agents });
  const [stopped, hurried] = await sendMany(engine, 2, (index) => ({ agent: Object.keys(agents)[index] }));
  await pass(19);
  const { conversationId, caller } = stopped;
  await engine.handle({
    type: 'StopThread',
    conversationId,
    caller,
    atVersion: (await lastOf(stopped)).version,
  });
  await pass(0.5);
  expect(await endings([stopped, hurried])).toEqual({ ThreadStopped: 1, StepWaiting: 1 });
  await pass(1);
  expect((await lastOf(hurried)).data.reason).toBe('timeout');
});

test('a wait outlives its engine, with no takeover', async () => {
  const first = await started({ main: downFor(60) });
  const messages = await sendMany(first, 20);
  await pass(20);
  await first.stop();
  await started({ main: downFor(60) });
  await pass(70);

  expect(await endings(messages)).toEqual({ ThreadCompleted: 20 });
  expect(world.server.events.all.filter(({ event }) => event.data.taken_over_from)).toEqual([]);
});

test("a member waits while its sibling's tool runs, and what its tries cost is counted", async () => {
  const call = (id, action_name) => ({ id, action_name, arguments_text: '{"task":"Help."}' });
  const usage = { input_tokens: 1_000_000, output_tokens: 0, cache_read_tokens: 0, cache_write_tokens: 0 };
  const runs = [];
  const tools = { slow: { execute: () => after(50).then(() => runs.push(seconds())) } };
  const agents = {
    default: { model: ['lead'], members: ['helper'], tools, price: { input: 1, output: 1 } },
    helper: { model: ['main'], price: { input: 1, output: 1 } },
  };
  const lead = ({ messages }) =>
    messages.length === 1 ? { calls: [call('a', 'helper'), call('b', 'slow')] } : 'Done.';
  const main = () => (askedOf('main').length === 1 ? { bills: [{ usage }] } : downFor(10)());
  const message = await world.send(await started({ lead, main }, { agents }), 'Go.');
  await pass(60);

  expect((await dataOf(message, 'ActionExecuted')).map(({ action_name }) => action_name)).toEqual([
    'helper',
    'slow',
  ]);
  expect(runs).toHaveLength(1);
  expect((await dataOf(message, 'StepWaiting'))[0].cost_usd).toBe('1');
  expect(await lastOf(message)).toMatchObject({ type: 'ThreadCompleted', data: { cost_usd: '1' } });
});

describe('a fallback', () => {
  test('is asked within seconds, then at once, and the model is used again when it is back', async () => {
    const engine = await started({ main: downFor(30), spare: well });
    const early = await sendMany(engine, 3);
    await pass(2);
    const before = askedOf('main').length;
    const later = await sendMany(engine, 50);
    await pass(0.5);
    expect(await endings([...early, ...later])).toEqual({ ThreadCompleted: 53 });
    expect(askedOf('main').length - before).toBeLessThanOrEqual(1);

    await pass(40);
    const [step] = await dataOf(await world.play(engine, 'Again.'), 'StepCompleted');
    expect(step.model).toBe('main');
  });

  test('answers for 128 silent streams within two minutes, with no setting', async () => {
    const silent = ({ onPhase }) => (onPhase('writing'), never());
    const engine = await started({ main: silent, spare: well }, { concurrency: 128 });
    const messages = await sendMany(engine, 200);
    await pass(119);
    expect((await endings(messages)).ThreadCompleted).toBeGreaterThanOrEqual(128);
    await pass(119);
    expect(await endings(messages)).toEqual({ ThreadCompleted: 200 });
  });

  test.each([
    ['refuses', new ModelError('Wrong key (HTTP 401)')],
    ['has no credit', new ModelError('No credit (HTTP 402)', 'exhausted')],
  ])('that %s is asked once, and the step waits for the model', async (_what, error) => {
    const message = await world.send(await started({ main: downFor(30), spare: fail(error) }), 'Go.');
    await pass(55);
    expect([(await lastOf(message)).type, askedOf('spare').length]).toEqual(['ThreadCompleted', 1]);
  });

  test('that is back first is used, without asking a model that named a longer wait', async () => {
    const messages = await sendMany(await started({ main: fail(busy(300_000)), spare: downFor(20) }), 10);
    await pass(45);
    expect(await endings(messages)).toEqual({ ThreadCompleted: 10 });
    expect(askedOf('main').filter(({ at }) => at > 1)).toEqual([]);
  });
});
