import {
  anthropic,
  chat,
  gemini,
  open,
  Provider,
  refusal,
  responses,
  sse,
} from '../support/provider-streams';
import { useStack } from '../support/stack';
import { until } from '../support/until';

const KEY = 'key-from-the-environment';
const provider = new Provider();
beforeAll(() => provider.start());
afterAll(() => provider.stop());

const stack = useStack({
  apart: ['engine'],
  env: { ANTHROPIC_API_KEY: KEY },
  config: () => `
    import { createAnthropic } from ${JSON.stringify(require.resolve('@ai-sdk/anthropic'))};
    const baseURL = ${JSON.stringify(provider.url)};
    const tools = { add: { execute: () => '5' }, 'files.read': { execute: () => 'text' }, refund: { approval: true, execute: () => 'ok' } };
    const claude = { provider: 'anthropic', name: 'claude-sonnet-4-5', baseURL };
    const local = { provider: 'openai-compatible', name: 'house-model', baseURL };
    const price = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };
    export default { redact: false, agents: {
      anthropic: { model: claude, tools, maxRetries: 2 },
      openai: { model: { provider: 'openai', name: 'gpt-5', baseURL, apiKey: 'openai-key' }, tools },
      google: { model: { provider: 'google', name: 'gemini-2.5-pro', baseURL, apiKey: 'google-key' }, tools },
      chat: { model: local, tools },
      proxied: { model: { ...local, name: 'claude-sonnet-4-5' } },
      ownDeepSeek: { model: { ...local, name: 'deepseek-r1' } },
      ownGpt: { model: { ...local, name: 'gpt-oss-20b' } },
      object: { model: createAnthropic({ baseURL })('claude-sonnet-4-5') },
      priced: { model: { ...claude, name: 'house-model' }, price },
      free: { model: claude, price: { input: 0, output: 0 } },
      shaped: { model: { provider: 'openai', name: 'gpt-5', baseURL, apiKey: 'openai-key' }, output: { type: 'object' } },
    } };`,
});

async function play(agent, ...answers) {
  provider.prepare(...answers);
  const { thread, turn } = await stack.play([], { agent });
  const dataOf = async (type) => (await stack.events(thread, type)).map(({ data }) => data);
  const [steps, [failure], failedCalls] = await Promise.all(
    ['StepCompleted', 'ThreadFailed', 'ActionFailed'].map(dataOf),
  );
  return { thread, turn, steps, failure, failedCalls };
}

const says = {
  anthropic: (text) => anthropic.message([anthropic.text(text)]),
  openai: (text) => responses({ type: 'message', id: 'msg_1', text }),
  google: (text) => gemini({ text }),
  chat: (content) => chat([{ content }]),
};
const chatCall = (name, text, more) => ({
  tool_calls: [{ index: 0, id: 'c1', function: { name, arguments: text }, ...more }],
});

test('fault 14: signed reasoning returns to each provider unchanged after a restart', async () => {
  const args = '{ "order":  12.50 }';
  const detail = { type: 'reasoning.text', index: 0 };
  const cases = {
    anthropic: {
      first: anthropic.message(
        [
          anthropic.thinking(' Hm,\n é ', 'c2ln'),
          [{ type: 'redacted_thinking', data: 'aGlk' }],
          anthropic.call('c1', 'refund', '{}'),
        ],
        'tool_use',
      ),
      returned: (body) => body.messages[1].content,
      expected: [
        { type: 'thinking', thinking: ' Hm,\n é ', signature: 'c2ln' },
        { type: 'redacted_thinking', data: 'aGlk' },
        { type: 'tool_use', id: 'c1' },
      ],
    },
    openai: {
      first: responses(
        { type: 'reasoning', id: 'rs_1', encrypted_content: 'c2ln' },
        { type: 'function_call', id: 'fc_1', call_id: 'c1', name: 'refund', arguments: args },
      ),
      returned: (body) => body.input.slice(1, 3),
      expected: [
        { type: 'reasoning', id: 'rs_1', encrypted_content: 'c2ln' },
        { call_id: 'c1', arguments: args },
      ],
    },
    google: {
      first: gemini(
        { text: 'Hm', thought: true },
        { functionCall: { name: 'refund', args: {} }, thoughtSignature: 'c2ln' },
      ),
      returned: (body) => body.contents[1].parts,
      expected: [
        { text: 'Hm', thought: true },
        { functionCall: { name: 'refund' }, thoughtSignature: 'c2ln' },
      ],
    },
    chat: {
      first: chat([
        { reasoning: 'H', reasoning_details: [{ ...detail, text: 'H' }] },
        { reasoning: 'm', reasoning_details: [{ ...detail, text: 'm', signature: 'c2ln' }] },
        chatCall('refund', args, { extra_content: { google: { thought_signature: 'Z2Vt' } } }),
      ]),
      returned: (body) => body.messages[1],
      expected: {
        reasoning_content: 'Hm',
        reasoning_details: [{ ...detail, text: 'Hm', signature: 'c2ln' }],
        tool_calls: [
          { function: { arguments: args }, extra_content: { google: { thought_signature: 'Z2Vt' } } },
        ],
      },
    },
  };
  const paused = [];
  for (const [agent, { first }] of Object.entries(cases)) {
    provider.prepare(first);
    const { thread } = await stack.send([], { agent });
    paused.push({ agent, thread, gate: (await stack.openGates(thread))[0] });
  }
  await stack.engine.kill();
  await stack.run('engine');

  for (const { agent, thread, gate } of paused) {
    provider.prepare(says[agent]('Refunded.'));
    await stack.resolve(gate, 'approved');
    expect((await stack.settled(thread))[0].response).toBe('Refunded.');
    expect(cases[agent].returned(provider.requests[0].body)).toMatchObject(cases[agent].expected);
  }

  provider.prepare(says.google('Hello.'));
  await stack.play([], { agent: 'google', thread: paused[0].thread });
  expect(JSON.stringify(provider.requests[0].body)).not.toMatch(/Hm|c2ln/);
});

test('a key comes from its usual variable, for an AI SDK model object too, and goes to no other server', async () => {
  for (const agent of ['anthropic', 'object']) {
    const { steps } = await play(agent, says.anthropic('Hello.'));
    expect(provider.requests[0].headers['x-api-key']).toBe(KEY);
    expect(steps).toMatchObject([
      { provider: 'anthropic', model: 'claude-sonnet-4-5', text: 'Hello.', cost_usd: '0.000105' },
    ]);
  }
  await play('chat', says.chat('Hello.'));
  expect(provider.requests[0].headers.authorization).toBeUndefined();
});

test('a tool name that the provider would refuse is changed on the wire only', async () => {
  const callIt = (response) => {
    const { name } = provider.requests[0].body.tools[1];
    open(response).end(sse(anthropic.message([anthropic.call('c1', name, '{}')], 'tool_use')));
  };
  const { turn } = await play('anthropic', callIt, says.anthropic('Read.'));
  expect(turn.tool_calls).toMatchObject([{ name: 'files.read', result_preview: 'text' }]);
  expect(provider.requests[1].body.messages[1].content[0].name).toMatch(/^files_read_\w+$/);
});

test('an output schema goes to a provider that can enforce it', async () => {
  await play('shaped', says.openai('{}'));
  expect(provider.requests[0].body.text.format).toMatchObject({
    type: 'json_schema',
    strict: false,
    schema: { type: 'object' },
  });
});

test('a call that the provider ran is recorded, and not run here', async () => {
  const result = { type: 'web_search_tool_result', tool_use_id: 's1', content: [] };
  const search = anthropic.call('s1', 'web_search', '{"query":"tides"}', 'server_tool_use');
  const { thread, turn, steps } = await play(
    'anthropic',
    anthropic.message([search, [result], anthropic.text('High.')]),
  );
  expect(turn.response).toBe('High.');
  expect(steps[0].provider_calls).toEqual([
    { provider_call_id: 's1', action_name: 'web_search', arguments_text: '{"query":"tides"}', output: '[]' },
  ]);
  expect((await stack.events(thread)).filter(({ type }) => type.startsWith('Action'))).toEqual([]);
});

test('a call that is cut off never runs, even before its first argument', async () => {
  const cut = (text) => anthropic.message([anthropic.call('c1', 'add', text)], 'max_tokens');
  const unclosed = cut('{"a": 1').filter(({ type }) => type !== 'content_block_stop');
  for (const [agent, answer] of [
    ['anthropic', (response) => open(response).end(sse(unclosed).trimEnd())],
    ['anthropic', cut('')],
    ['chat', chat([chatCall('add', '')], 'length')],
  ]) {
    const { turn, failedCalls } = await play(agent, answer, says[agent]('Sorry.'));
    expect([turn.response, ...failedCalls.map(({ reason }) => reason)]).toEqual([
      'Sorry.',
      'invalid_arguments',
    ]);
  }
});

describe('trouble', () => {
  test('429 and 5xx are retried, no sooner than Retry-After', async () => {
    const { turn } = await play(
      'anthropic',
      refusal(429, 'Slow down', { 'retry-after': '1' }),
      refusal(503, 'Busy'),
      says.anthropic('Hello.'),
    );
    expect(turn.response).toBe('Hello.');
    expect(provider.requests[1].at - provider.requests[0].at).toBeGreaterThanOrEqual(990);
  });

  test.each(Object.keys(says))(
    'a stream of %s that ends early is tried again from offset 0',
    async (agent) => {
      const deltas = [];
      const unsubscribe = stack.log.bus.onDeltas('admin', (delta) => deltas.push(delta));
      const { turn } = await play(agent, says[agent]('Hel').slice(0, -1), says[agent]('Hello.')).finally(
        unsubscribe,
      );
      expect(turn.response).toBe('Hello.');
      expect(deltas.map(({ attempt, offset, text }) => [attempt, offset, text])).toEqual([
        [1, 0, 'Hel'],
        [2, 0, 'Hello.'],
      ]);
    },
  );

  test('a broken connection and an overloaded event are retried, and the partial text is that of one try', async () => {
    let streamed = 0;
    const unsubscribe = stack.log.bus.onDeltas('admin', () => streamed++);
    const start = says.anthropic('Hel').slice(0, 3);
    const broken = (response) => {
      open(response).write(sse(start));
      void until(() => streamed).then(() => response.destroy());
    };
    const overloaded = [
      ...start,
      { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } },
    ];
    const { failure } = await play('anthropic', broken, overloaded, overloaded).finally(unsubscribe);
    expect(provider.requests).toHaveLength(3);
    expect(failure).toMatchObject({
      error: 'The model failed: Overloaded (overloaded_error)',
      partial_text: 'Hel',
    });
  });

  test('a stream with usage but no finish reason is whole', async () => {
    expect((await play('chat', chat([{ content: 'Hello.' }], null))).turn.response).toBe('Hello.');
  });

  test.each([
    [refusal(401, `Bad key ${KEY}`), 'Bad key [REDACTED] (HTTP 401)'],
    [refusal(429, 'Come back tomorrow', { 'retry-after': '86400' }), 'Come back tomorrow (HTTP 429)'],
    [anthropic.message([], 'refusal'), "the provider's content filter blocked the answer (refusal)."],
  ])(
    'what no retry can cure fails at once with its cause, and no key even with redaction off (%#)',
    async (answer, cause) => {
      const { failure } = await play('anthropic', answer);
      expect(failure).toMatchObject({ reason: 'model_error', error: `The model failed: ${cause}` });
      expect(provider.requests).toHaveLength(1);
    },
  );
});

describe('cost', () => {
  const usage = {
    input_tokens: 7000,
    cache_read_input_tokens: 2000,
    cache_creation_input_tokens: 1000,
    output_tokens: 500,
  };
  const answer = (changes) =>
    anthropic.message([anthropic.text('Hello.')], 'end_turn', { ...usage, ...changes });

  test('cache reads and writes are priced exactly, also after a rebuild', async () => {
    const { thread, steps } = await play('priced', answer());
    expect(steps[0]).toMatchObject({
      usage: { input_tokens: 10_000, cache_read_tokens: 2000, cache_write_tokens: 1000, output_tokens: 500 },
      cost_usd: '0.03285',
    });
    const stored = () => stack.sql('SELECT cost_usd::text FROM turns WHERE conversation_id = $1', [thread]);
    expect(await stored()).toEqual([{ cost_usd: '0.03285' }]);
    await stack.sql('DELETE FROM turns WHERE conversation_id = $1', [thread]);
    expect(await stack.cli(['rebuild'])).toMatchObject({ code: 0 });
    expect(await stored()).toEqual([{ cost_usd: '0.03285' }]);

    provider.prepare(answer());
    await stack.play([], { agent: 'priced', thread });
    expect((await stack.ok('GET', `/api/conversations/${thread}/state`)).cost_usd).toBe('0.0657');
  });

  test.each([
    ['the listed price', 'anthropic', answer(), '0.03285'],
    [
      'one-hour cache writes',
      'anthropic',
      answer({ cache_creation: { ephemeral_1h_input_tokens: 1000 } }),
      '0.0351',
    ],
    ['the tier of a long prompt', 'anthropic', answer({ input_tokens: 300_000 }), '1.81995'],
    ['a zero price', 'free', answer(), '0'],
    ['an unknown model', 'chat', says.chat('Hello.'), null],
    ['a closed model behind a proxy', 'proxied', says.chat('Hello.'), '0.000105'],
    ['your own copy of an open model', 'ownDeepSeek', says.chat('Hello.'), null],
    ["your own copy of OpenAI's open model", 'ownGpt', says.chat('Hello.'), null],
  ])('%s', async (_, agent, stream, cost) => {
    const { thread } = await play(agent, stream);
    expect((await stack.eventOf(thread, 'ThreadCompleted')).data.cost_usd).toBe(cost);
  });
});
