import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { streamText } from 'ai';
import { GatewayClient, recordTurn } from '@threadlog/sdk';
import { everyServer, useModels } from '../support/models';
import { answerIn, anthropic, chat } from '../support/provider-streams';
import { openaiError } from '../support/providers/errors';
import { sendJson } from '../support/providers/wire';
import { TOKEN } from '../support/stack';

const { provider, stack, play } = useModels(
  (url) => `
    const { anthropic, responses, google, generic } = ${JSON.stringify(everyServer(url))};
    const agent = (model, more) => ({ model, price: { input: 3, output: 15 }, maxRetries: 1, ...more });
    export default { agents: {
      default: agent(generic), anthropic: agent(anthropic), responses: agent(responses), google: agent(google),
      lead: agent(generic, { members: ['default'] }),
      shaped: agent(generic, { output: { type: 'object' } }),
    } };`,
);

const says = (text, finish, api = 'chat') => answerIn(api, { blocks: [{ text }], finish });
const delegates = answerIn('chat', { blocks: [{ call: { name: 'default', args: { task: 'Write.' } } }] });
const onlyThinks = (api, finish) => answerIn(api, { blocks: [{ thinking: 'On and on' }], finish });

describe('an ending with no answer', () => {
  test.each([
    ['anthropic', 'anthropic'],
    ['responses', 'openai'],
    ['google', 'google'],
    ['default', 'chat'],
  ])(
    'on %s, tokens that all went on reasoning fail the turn with the cause, and are counted',
    async (agent, api) => {
      const { thread, failure, requests } = await play(agent, { answers: [onlyThinks(api, 'length')] });
      expect(failure).toMatchObject({ reason: 'model_error', finish_reason: 'length', cost_usd: '0.000105' });
      expect(failure.error).toMatch(/all its output tokens on reasoning.*maxOutputTokens/);
      expect(requests).toHaveLength(1);
      expect((await stack.ok('GET', `/api/conversations/${thread}/state`)).cost_usd).toBe('0.000105');
    },
  );

  test("a member's is a failed call, with the cause", async () => {
    const { turn } = await play('lead', {
      answers: [delegates, onlyThinks('chat', 'length'), says('Sorry.')],
    });
    expect(turn.tool_calls).toMatchObject([
      { has_error: true, error: expect.stringContaining('on reasoning') },
    ]);
  });

  const rejected = (response) =>
    sendJson(response, openaiError('Failed to call a function.', null, 'tool_use_failed'));
  test.each([
    [
      'google',
      'google',
      answerIn('google', { finish: 'MALFORMED_FUNCTION_CALL' }),
      'MALFORMED_FUNCTION_CALL',
    ],
    ['google', 'google', says('I will look.', 'UNEXPECTED_TOOL_CALL', 'google'), 'UNEXPECTED_TOOL_CALL'],
    ['default', 'chat', answerIn('chat', { finish: 'calls' }), 'did not pass on'],
    ['default', 'chat', answerIn('chat', { finish: 'error' }), 'with error'],
    ['default', 'chat', rejected, 'Failed to call a function.'],
    ['default', 'chat', onlyThinks('chat', 'stop'), 'only reasoning'],
  ])(
    'one that may pass is tried again, and then fails with the cause (%#)',
    async (agent, api, bad, cause) => {
      expect((await play(agent, { answers: [bad, says('Fine.', 'stop', api)] })).turn.response).toBe('Fine.');
      expect((await play(agent, { answers: [bad, bad] })).failure.error).toContain(cause);
    },
  );

  test('a try that gave no answer is paid for', async () => {
    const { dataOf } = await play('default', { answers: [onlyThinks('chat', 'stop'), says('Fine.')] });
    expect(dataOf('ThreadCompleted')[0].cost_usd).toBe('0.00021');
  });
});

describe('an answer that was cut off', () => {
  const client = () => new GatewayClient({ url: stack.gateway.url, token: TOKEN });
  async function collect(items) {
    const all = [];
    for await (const item of items) all.push(item);
    return all;
  }

  test.each([
    ['length', 'length', 'length', 'max_tokens'],
    ['filter', 'content-filter', 'content_filter', 'refusal'],
    ['stop', undefined, undefined, undefined],
  ])('%s shows as %s in every view', async (finish, reason, inOpenAi, inAnthropic) => {
    provider.respond = () => says('Half of', finish);
    const thread = await stack.newThread();
    let isOpen;
    const opened = new Promise((resolve) => (isOpen = resolve));
    const v1 = (async () => {
      for await (const frame of client().chatEvents({ onConnection: isOpen }))
        if (frame.type === 'response') return frame;
    })();
    await opened;
    const { metadata } = (await collect(client().sendAndStream(thread, 'Write.'))).at(-1).data;
    const exported = async (format) => (await stack.cli(['export', thread, '--format', format])).stdout;
    const transcript = await exported('openai');

    expect({
      steps: metadata.finish_reason,
      v1: (await v1).finish_reason,
      history: (await stack.history(thread)).turns[0].finish_reason,
      state: (await client().state(thread)).turns[0].finish_reason,
      flat: (await collect(client().flat(thread, metadata.turn_id))).at(-1).finishReason,
    }).toEqual({ steps: reason, v1: reason, history: reason, state: reason, flat: reason });
    expect(JSON.parse(transcript).messages[1].finish_reason).toBe(inOpenAi);
    expect(JSON.parse(await exported('anthropic')).messages[1].stop_reason).toBe(inAnthropic);

    const message = { role: 'user', parts: [{ type: 'text', text: 'Write.' }] };
    const chunks = await stack.ok('POST', '/api/ai-sdk/chat', { id: finish, messages: [message] });
    expect(chunks).toContain(`"finishReason":"${reason ?? 'stop'}"`);
    for (const command of [
      ['send', '--new', 'Write.'],
      ['history', thread],
    ])
      expect((await stack.cli(command)).stdout.match(/\[([\w-]+): This answer was cut off/)?.[1]).toBe(
        reason,
      );

    writeFileSync(join(stack.dir, 'cut.json'), transcript);
    const [imported] = JSON.parse((await stack.cli(['import', 'cut.json', '--json'])).stdout).conversations;
    expect((await stack.history(imported)).turns[0].finish_reason).toBe(reason);
  });

  test('a recorded turn shows it too', async () => {
    for (const events of [
      [
        { type: 'StepCompleted', data: { text: 'Half of', finish_reason: 'max_tokens' } },
        { type: 'ThreadCompleted' },
      ],
      [
        { type: 'chunk', chunk: 'Half of' },
        { type: 'done', finishReason: 'length' },
      ],
    ]) {
      const thread = await stack.newThread();
      await stack.ok('POST', `/api/conversations/${thread}/events`, {
        turn_id: 'one',
        message: 'Write.',
        events,
      });
      expect((await stack.history(thread)).turns[0]).toMatchObject({
        response: 'Half of',
        finish_reason: 'length',
      });
    }
  });

  test('so does one that the AI SDK ran', async () => {
    provider.prepare(says('Half of', 'length'));
    const model = createOpenAICompatible({ name: 'fake', baseURL: provider.url })('house-model');
    const turn = recordTurn({ url: stack.gateway.url, token: TOKEN, message: 'Write.' });
    await turn.recordStream(streamText({ model, prompt: 'Write.' }).fullStream);
    expect((await stack.history(turn.conversationId)).turns[0].finish_reason).toBe('length');
  });

  test("a member's parent is told", async () => {
    provider.prepare(delegates, says('Half of', 'length'), says('Done.'));
    const frames = await collect(client().sendAndStream(await stack.newThread(), 'Go.', { agent: 'lead' }));
    expect(frames.find(({ type }) => type === 'agent_step_complete').data).toMatchObject({
      content: 'Half of',
      finish_reason: 'length',
    });
    expect(provider.requests[2].body.messages.at(-1).content).toMatch(/^Half of\n\[.*cut off/);
  });

  test('where it fails an output schema, the error says so', async () => {
    expect((await play('shaped', { answers: [says('{"a":', 'length')] })).failure.error).toContain(
      'cut off by the limit',
    );
  });
});

describe('pause_turn', () => {
  const search = anthropic.call('srvtoolu_1', 'web_search', '{"query":"tides"}', 'server_tool_use');
  const page = {
    type: 'web_search_result',
    url: 'https://tides.test',
    title: 'Tides',
    encrypted_content: 'c2ln',
    page_age: null,
  };
  const found = [{ type: 'web_search_tool_result', tool_use_id: 'srvtoolu_1', content: [page] }];
  const paused = anthropic.message(
    [anthropic.thinking('Hm.', 'aG0'), anthropic.text('Looking.'), search, found],
    'pause_turn',
  );

  test('the answer so far returns as it came, and the turn goes on', async () => {
    const { thread, turn, requests, refusals, dataOf } = await play('anthropic', {
      answers: [paused, says(' High.', 'stop', 'anthropic')],
    });
    expect(refusals).toEqual([]);
    expect(turn.response).toBe('Looking. High.');
    expect(requests[1].body.messages.at(-1)).toMatchObject({
      role: 'assistant',
      content: [
        { signature: 'aG0' },
        { text: 'Looking.' },
        { type: 'server_tool_use', input: { query: 'tides' } },
        found[0],
      ],
    });
    expect(dataOf('ThreadCompleted')[0].cost_usd).toBe('0.00021');
    expect(
      (await play('anthropic', { thread, answers: [says('Fine.', 'stop', 'anthropic')] })).refusals,
    ).toEqual([]);
  });

  test('one that never ends fails', async () => {
    provider.respond = () => paused;
    expect((await play('anthropic')).failure.error).toContain('pause_turn');
  });
});

describe('<think>', () => {
  const inPieces = (text, size) =>
    chat(text.match(new RegExp(`.{1,${size}}`, 'gs')).map((content) => ({ content })));

  test.each([1, 3, 100])(
    'at the start it is reasoning, in pieces of %i, and does not fail an output schema',
    async (size) => {
      const { turn, dataOf } = await play('shaped', {
        answers: [inPieces('\n<think>Is a < b? </thin</think>\n\n{"a":"<think>"}', size)],
      });
      expect(turn.response).toBe('{"a":"<think>"}');
      expect(dataOf('StepCompleted')[0].reasoning).toMatchObject([{ text: 'Is a < b? </thin' }]);
    },
  );

  test.each(['Write <think>so</think>.', '<thin', ' <b>Bold</b>'])('%j stays text', async (text) => {
    expect((await play('default', { answers: [inPieces(text, 2)] })).turn.response).toBe(text);
  });

  test('one that is never closed is no answer', async () => {
    expect(
      (await play('default', { answers: [says('<think>On and on', 'length')] })).failure.error,
    ).toContain('on reasoning');
  });
});

test.each([
  [
    'outside completion_tokens',
    { output: 10, total_tokens: 5110, completion_tokens_details: { reasoning_tokens: 5000 } },
  ],
  ['only in the total', { output: 10, total_tokens: 5110 }],
  ['outside, with no total', { output: 10, completion_tokens_details: { reasoning_tokens: 5000 } }],
  [
    'fewer than the rest, and outside',
    { output: 5000, total_tokens: 5110, completion_tokens_details: { reasoning_tokens: 10 } },
  ],
  [
    'inside completion_tokens',
    { output: 5010, total_tokens: 5110, completion_tokens_details: { reasoning_tokens: 5000 } },
  ],
])('reasoning tokens that are %s are billed once', async (_, usage) => {
  const { dataOf } = await play('default', {
    answers: [answerIn('chat', { blocks: [{ text: 'Fine.' }], usage: { input: 100, ...usage } })],
  });
  expect(dataOf('ThreadCompleted')[0]).toMatchObject({ usage: { output_tokens: 5010 }, cost_usd: '0.07545' });
});
