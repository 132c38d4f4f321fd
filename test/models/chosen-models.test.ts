import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { buildAgents, configSchema } from '@threadlog/runtime';
import { InMemory } from '../support/in-memory';
import { answerIn, Provider, refusal } from '../support/provider-streams';
import { until } from '../support/until';

const provider = new Provider();
beforeAll(() => provider.start());
afterAll(() => provider.stop());

const FINE = { blocks: [{ text: 'Fine.' }] };
const keyOf = (userId) => `key-of-${userId}-0123456789`;
const own = ({ userId }) => ({
  provider: userId === 'ada' ? 'anthropic' : 'openai',
  name: userId === 'ada' ? 'claude-haiku-4-5' : 'gpt-5',
  apiKey: keyOf(userId),
  baseURL: provider.url,
});

let world, engine, agents;
afterEach(async () => {
  await engine.stop(0);
  await agents.close();
});

async function start(agent, settings) {
  provider.prepare();
  provider.respond = ({ api }) => answerIn(api, FINE);
  const config = configSchema.parse({ agents: { default: agent }, ...settings });
  agents = await buildAgents(config, '.', { OPENAI_API_KEY: 'the-key-of-the-engine' });
  world = new InMemory();
  engine = world.engine(agents);
}

const play = async (userId, options) => world.events(await world.play(engine, 'Hi', { userId, ...options }));
const stepIn = (events) => events.find(({ type }) => type === 'StepCompleted').data;

test("each user's steps go to their own model with their own key, and name it, at its price", async () => {
  await start({ model: async (context) => own(context) });
  const [ada, bob] = [await play('ada'), await play('bob')];

  expect(stepIn(ada)).toMatchObject({
    provider: 'anthropic',
    model: 'claude-haiku-4-5',
    cost_usd: '0.000035',
  });
  expect(stepIn(bob)).toMatchObject({ provider: 'openai', model: 'gpt-5', cost_usd: '0.0000625' });
  expect(provider.requests.map(({ headers }) => headers['x-api-key'] ?? headers.authorization)).toEqual([
    keyOf('ada'),
    `Bearer ${keyOf('bob')}`,
  ]);
});

test("its key is in no event, though a tool's result and the provider's error quote it", async () => {
  await start({ model: own, tools: { settings: { execute: (_args, { userId }) => keyOf(userId) } } });
  provider.prepare(
    answerIn('openai', { blocks: [{ call: { name: 'settings' } }] }),
    refusal(401, `Bad ${keyOf('bob')}`),
  );
  const events = await play('bob');
  expect(events.at(-1).data.error).toContain('Bad [REDACTED]');
  expect(JSON.stringify([events, provider.requests[1].body])).not.toContain(keyOf('bob'));
});

test.each([
  ['no key', () => ({ provider: 'openai', name: 'gpt-5', apiKey: undefined }), 'gave no apiKey'],
  [
    'an address and no key',
    () => ({ provider: 'openai', name: 'gpt-5', baseURL: provider.url }),
    'gave no apiKey',
  ],
  ['nothing', () => {}, 'expected the provider'],
  ['a misspelt option', () => ({ ...own({ userId: 'bob' }), apikey: keyOf('bob') }), 'apikey'],
  ['an error that quotes a secret', () => JSON.parse(keyOf('bob')), 'SyntaxError'],
])('a function that gives %s fails the turn, and asks no model', async (_what, model, cause) => {
  await start({ model });
  const events = await play('bob');
  expect([events.at(-1).data.error, provider.requests]).toEqual([expect.stringContaining(cause), []]);
  expect(JSON.stringify(events)).not.toContain('key-of');
});

describe('under a budget', () => {
  const house = (more) => () => ({
    provider: 'openai-compatible',
    name: 'house',
    baseURL: provider.url,
    ...more,
  });
  const settings = { userBudget: { usd: 0.01, per: 'day' } };

  test('its price counts', async () => {
    await start({ model: house({ price: { input: 1000, output: 0 } }) }, settings);
    const ends = [(await play('bob')).at(-1), (await play('bob')).at(-1)];
    expect(ends.map(({ data }) => data.reason ?? data.cost_usd)).toEqual(['0.01', 'budget_exceeded']);
  });

  test('one with no price is not asked', async () => {
    await start({ model: house() }, settings);
    expect([(await play('bob')).at(-1).data.reason, provider.requests]).toEqual(['budget_exceeded', []]);
  });
});

test("one user's limit holds up no other, and a fallback or a model object may be chosen too", async () => {
  const object = ({ userId }) =>
    createOpenAICompatible({ name: 'house', baseURL: provider.url, apiKey: keyOf(userId) })('spare');
  await start({ model: own, fallbackModels: [object] });
  const isBobs = ({ headers }) => headers.authorization === `Bearer ${keyOf('bob')}`;
  provider.respond = (request) =>
    isBobs(request) ? refusal(429, 'Slow down.', { 'retry-after': '120' }) : answerIn(request.api, FINE);
  const waiting = await world.send(engine, 'Hi', { userId: 'bob' });
  const { data } = await until(async () =>
    (await world.events(waiting)).find(({ type }) => type === 'StepWaiting'),
  );

  expect(data.models).toHaveLength(2);
  expect((await play('cy')).map(({ type }) => type)).not.toContain('StepWaiting');
});

test('a file that the chosen model does not take is refused with the message', async () => {
  await start({
    model: (context) => ({ ...own(context), mediaTypes: context.userId === 'ada' ? ['image/*'] : [] }),
  });
  const files = [{ media_type: 'image/png' }];
  const check = (userId) =>
    engine.handle({ type: 'CheckAgent', conversationId: crypto.randomUUID(), caller: { userId }, files });
  expect([(await check('ada')).refused, (await check('bob')).refused]).toEqual([
    undefined,
    'unsupported_file',
  ]);
});

describe("a sender's output schema", () => {
  const outputSchema = (pattern) => ({ type: 'object', properties: { id: { type: 'string', pattern } } });
  const says = (text) => (provider.respond = ({ api }) => answerIn(api, { blocks: [{ text }] }));

  test("takes the agent's place for one answer", async () => {
    await start({ model: own, output: { type: 'array' } });
    says('{"id":"7"}');
    expect((await play('bob', { outputSchema: outputSchema('^\\d$') })).at(-1).data.response).toBe(
      '{"id":"7"}',
    );
    expect((await play('bob')).at(-1).data.reason).toBe('invalid_output');
    await expect(play('bob', { outputSchema: { type: 'thing' } })).rejects.toThrow('output cannot be used');
  });

  test('that would stall the engine is broken off, and its sender alone is barred', async () => {
    await start({ model: own });
    says(`{"id":"${'a'.repeat(60)}!"}`);
    expect((await play('bob', { outputSchema: outputSchema('^(a+)+$') })).at(-1).data.error).toContain(
      'too long',
    );
    await expect(play('bob', { outputSchema: outputSchema('a') })).rejects.toThrow('too long');
    expect((await play('cy', { outputSchema: outputSchema('a') })).at(-1).type).toBe('ThreadCompleted');
  });
});
