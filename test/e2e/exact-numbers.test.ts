import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { answerIn, open, Provider, sse } from '../support/provider-streams';
import { useStack } from '../support/stack';
import { call, configSource } from '../support/world';

const LONG = '1234567890123456789';
const provider = new Provider();
beforeAll(() => provider.start());
afterAll(() => provider.stop());

const stack = useStack({
  config: (world) => {
    const at = { baseURL: provider.url, apiKey: 'a-key' };
    const agents = {
      default: {},
      anthropic: { model: { provider: 'anthropic', name: 'claude-sonnet-4-5', ...at } },
      openai: { model: { provider: 'openai', name: 'gpt-5', ...at } },
      google: { model: { provider: 'google', name: 'gemini-2.5-pro', ...at } },
      recorded: { model: { provider: 'recorded', file: 'chat.json' }, tools: {} },
    };
    const asked = { id: 'c1', type: 'function', function: { name: 'find', arguments: `{"id":${LONG}}` } };
    const messages = [
      { role: 'user', content: 'Find it' },
      { role: 'assistant', content: null, tool_calls: [asked] },
      { role: 'tool', tool_call_id: 'c1', content: 'found' },
      { role: 'assistant', content: 'Found.' },
    ];
    writeFileSync(join(stack.dir, 'chat.json'), JSON.stringify(messages));
    return configSource(world, { tools: { find: {}, refund: { approval: true } }, agents });
  },
});

const failures = async (thread) => (await stack.events(thread, 'ActionFailed')).map(({ data }) => data);

test.each([
  LONG,
  '1234567890123456800',
  '-9007199254740993',
  '9007199254740993.0',
  '0.12345678901234567890123',
  '1e400',
  '-1E-400',
])('%s fails its call, with no gate and no run', async (number) => {
  const calls = [call('find', `{"id": ${number}}`), call('refund', `{"a": [1, {"b": [${number}]}]}`)];
  const { thread, prompt, turn } = await stack.play([calls, 'Done.']);

  const refusal = { reason: 'invalid_arguments', error: expect.stringContaining(`number ${number} `) };
  expect(await failures(thread)).toMatchObject([refusal, refusal]);
  expect(stack.world.requestsFor(prompt)[1].messages.at(-1).content).toContain('Quote it');
  expect([turn.state, stack.world.runsIn(thread), await stack.events(thread, 'GatePaused')]).toEqual([
    'Completed',
    [],
    [],
  ]);
});

test('numbers that keep their value, and digits in strings, reach the tool', async () => {
  const numbers =
    '1.0, 1e3, 0.1, -0, 0e9, 1.50, 9007199254740991, 9007199254740992, 1000000000000000000, 0.30000000000000004, 6.022e23, 1e+21, 5e-324';
  const args = `{"n": [${numbers}], "${LONG}": "\\"${LONG}", "twice": 1, "twice": 2}`;
  const { thread } = await stack.play([[call('find', args)], 'Done.']);
  expect(stack.world.runsIn(thread).map((run) => JSON.stringify(run.args))).toEqual([
    JSON.stringify(JSON.parse(args)),
  ]);
});

test.each(['anthropic', 'openai', 'google'])('a long integer from %s never reaches the tool', async (api) => {
  for (const number of [LONG, '9007199254740993', '1000000000000000001', `${LONG}${LONG}`]) {
    // The fakes would round it as they wrote it.
    const asks = sse(answerIn(api, { blocks: [{ call: { name: 'find', args: { id: 424242424242 } } }] }));
    provider.prepare(
      (response) => open(response).end(asks.replaceAll('424242424242', number)),
      answerIn(api, { blocks: [{ text: 'Done.' }] }),
    );
    const { thread, turn } = await stack.play([], { agent: api });
    expect(await failures(thread)).toMatchObject([{ reason: 'invalid_arguments' }]);
    expect([turn.state, stack.world.runsIn(thread)]).toEqual(['Completed', []]);
  }
});

test("an approver's edit with such a number is refused, and the gate stays open", async () => {
  const { thread } = await stack.send([[call('refund', { id: 1 })], 'Done.']);
  const [{ request_id }] = await stack.openGates(thread);
  const edit = (id) =>
    stack.http(
      'POST',
      '/api/chat/gate/resolve',
      `{"request_id":"${request_id}","resolution":"approved","arguments":{"id":${id}}}`,
    );

  for (const number of [LONG, '1e400']) {
    expect(await edit(number)).toMatchObject({ status: 400, body: expect.stringContaining(number) });
  }
  expect((await edit(`"${LONG}"`)).status).toBe(200);
  await stack.settled(thread);
  expect(stack.world.runsIn(thread).map(({ args }) => args)).toEqual([{ id: LONG }]);
});

test('a transcript with a long integer plays as it was recorded', async () => {
  const { turn } = await stack.play([], { agent: 'recorded', prompt: 'Find it' });
  expect(turn).toMatchObject({ response: 'Found.', tool_calls: [{ result_preview: 'found' }] });
});
