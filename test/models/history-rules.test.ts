import { behindProxy, everyServer, useModels } from '../support/models';
import { answerIn, refusal } from '../support/provider-streams';
import { FILTERS } from '../support/providers/filters';
import { sendJson } from '../support/providers/wire';

const ALIASED = ['mistral', 'gemma', 'deepseek', 'groq', 'moonshot', 'gemini'];

const { provider, stack, play } = useModels((url) => {
  const servers = everyServer(url);
  const alias = (flavour, more) => ({
    provider: 'openai-compatible',
    name: 'alias',
    baseURL: `${url}/${flavour}/v1`,
    ...more,
  });
  const models = {
    ...servers,
    ...Object.fromEntries(
      ALIASED.map((flavour) => [
        `aliased_${flavour}`,
        alias(flavour, flavour === 'gemini' && { name: 'our-gemini-3' }),
      ]),
    ),
    named: alias('mistral', { rules: 'mistral' }),
    overridden: { ...servers.mistral, rules: { callIds: 'own' } },
    noUsage: { ...servers.generic, includeUsage: false },
    ...Object.fromEntries(
      ['anthropic', 'responses', 'google', 'openrouter'].map((name) => [
        `whole_${name}`,
        { ...servers[name], stream: false },
      ]),
    ),
  };
  return `
    const tools = { look: { execute: () => 'Seen.' }, leak: { execute: () => 'A forbidden result.' }, refund: { approval: true, execute: () => 'ok' } };
    const models = Object.entries(${JSON.stringify(models)});
    export default { agents: Object.fromEntries(models.map(([name, model]) => [name, { model, tools, maxRetries: 0 }])) };`;
}, behindProxy);

const says = (api, text = 'Fine.') => answerIn(api, { blocks: [{ text }] });
const look = (id) => ({ call: { name: 'look', id } });
const roles = ({ body }) => body.messages.map(({ role }) => role);

async function expectTaken(agent, options) {
  const played = await play(agent, options);
  expect(played.refusals.map(({ body }) => body)).toEqual([]);
  expect(played.turn.response).toBe('Fine.');
  return played;
}

test('blank text before a call is in the log, and not in the request to Anthropic', async () => {
  const first = answerIn('anthropic', { blocks: [{ thinking: 'Hm.' }, { text: '\n\n' }, look()] });
  const { dataOf, requests } = await expectTaken('anthropic', { answers: [first, says('anthropic')] });
  expect(dataOf('StepCompleted')[0].text).toBe('\n\n');
  expect(requests[1].body.messages[1].content.map(({ type }) => type)).toEqual(['thinking', 'tool_use']);
});

test('thinking, text and calls return in the order in which they came', async () => {
  const blocks = [
    { thinking: 'One.' },
    { text: 'First.' },
    look('a'),
    { thinking: 'Two.' },
    { text: 'Second.' },
    look('b'),
  ];
  const { requests } = await expectTaken('anthropic', {
    answers: [answerIn('anthropic', { blocks }), says('anthropic')],
  });
  expect(
    requests[1].body.messages[1].content.map((block) => block.thinking ?? block.text ?? block.id),
  ).toEqual(['One.', 'First.', 'a', 'Two.', 'Second.', 'b']);
  expect(requests[1].body.thinking.type).toBe('enabled');
});

test.each(['So.', '<think>Hm.</think>So.'])(
  'thinking that cannot return in its place, around %j after a call, is left out',
  async (text) => {
    const blocks = [{ thinking: 'One.' }, look('a'), { text }, { thinking: 'Two.' }, look('b')];
    const { requests } = await expectTaken('anthropic', {
      answers: [answerIn('anthropic', { blocks }), says('anthropic')],
    });
    expect(requests[1].body.messages[1].content.map(({ type }) => type)).toEqual([
      'text',
      'tool_use',
      'tool_use',
    ]);
    expect(requests[1].body.thinking).toBeUndefined();
  },
);

test('a signature that has gone bad is left out of a second try', async () => {
  const { thread } = await play('anthropic', {
    answers: [answerIn('anthropic', { blocks: [{ thinking: 'Hm.' }, { text: 'So.' }] })],
  });
  provider.issued.signatures.anthropic.clear();
  const { turn, requests } = await play('anthropic', { thread, answers: [says('anthropic')] });
  expect(turn.response).toBe('Fine.');
  expect(requests.map(({ body }) => body.messages[1].content.length)).toEqual([2, 1]);
});

test('after a stop at a gate, Mistral gets a reply between the result and the next message', async () => {
  provider.prepare(answerIn('chat', { blocks: [{ call: { name: 'refund' } }] }));
  const { thread } = await stack.send([], { agent: 'mistral' });
  await stack.openGates(thread);
  await stack.ok('POST', '/api/chat/stop', { thread_id: thread });
  await stack.settled(thread);
  const { requests } = await expectTaken('mistral', { thread, answers: [says('chat')] });
  expect(roles(requests[0])).toEqual(['user', 'assistant', 'tool', 'assistant', 'user']);
});

test('after a failed turn the roles alternate for Gemma, and stay as they were for others', async () => {
  for (const [agent, expected] of [
    ['gemma', ['user', 'assistant', 'user']],
    ['generic', ['user', 'user']],
  ]) {
    const { thread } = await play(agent, { answers: [refusal(400, 'No.')] });
    expect(roles((await expectTaken(agent, { thread, answers: [says('chat')] })).requests[0])).toEqual(
      expected,
    );
  }
});

test("a call's id returns as it was to its own model, and in their form to others", async () => {
  const first = answerIn('chat', { blocks: [{ thinking: 'Hm.' }, look('functions.look:0')] });
  const { thread, requests, dataOf } = await expectTaken('moonshot', { answers: [first, says('chat')] });
  expect(requests[1].body.messages[1].tool_calls[0].id).toBe('functions.look:0');
  expect(dataOf('ActionExecuted')[0].call_id).toBe('functions.look:0');
  for (const [agent, api] of [
    ['anthropic', 'anthropic'],
    ['mistral', 'chat'],
    ['named', 'chat'],
  ]) {
    const {
      requests: [{ body }],
    } = await expectTaken(agent, { thread, answers: [says(api)] });
    expect(JSON.stringify(body)).not.toContain('functions.look:0');
  }
});

test.each([
  ['deepseek', 'reasoning_content', '', { reasoning_content: '' }],
  ['generic', 'reasoning_content', '', { reasoning_content: '' }],
  ['generic', 'reasoning', 'Hm.', { reasoning: 'Hm.' }],
  ['groq', 'reasoning', 'Hm.', {}],
  ['cerebras', 'reasoning', 'Hm.', {}],
])('%s, which sent %s %j, gets back %j', async (agent, reasoningField, thinking, expected) => {
  const first = answerIn('chat', { blocks: [{ thinking }, look()], reasoningField });
  const { requests } = await expectTaken(agent, { answers: [first, says('chat')] });
  const { reasoning, reasoning_content } = requests[1].body.messages[1];
  expect({ reasoning, reasoning_content }).toEqual(expected);
});

describe('a server that its name and address do not give away', () => {
  test.each(ALIASED)('%s teaches its rules by its refusals, once', async (flavour) => {
    const agent = `aliased_${flavour}`;
    const first = answerIn('chat', {
      blocks: [...(flavour === 'groq' ? [{ thinking: 'Hm.' }] : []), look()],
    });
    const { thread } = await play(agent, { answers: [refusal(400, 'No.')] });
    const taught = await play(agent, { thread, answers: [first, says('chat')] });
    expect(taught.refusals).not.toEqual([]);
    expect(taught.turn.response).toBe('Fine.');
    await expectTaken(agent, { thread, answers: [first, says('chat')] });
  });

  test("the config's rules stand even against a refusal", async () => {
    const { failure } = await play('overridden', {
      answers: [answerIn('chat', { blocks: [look('call_1')] })],
    });
    expect(failure.error).toContain('with a length of 9');
  });
});

describe('a content filter', () => {
  const servers = [
    ['anthropic', 'anthropic'],
    ['responses', 'openai'],
    ['google', 'google'],
    ['generic', 'chat'],
  ];

  test.each(servers)(
    'a message that %s refused is not sent again, and what came before it is',
    async (agent, api) => {
      provider.filter = /forbidden/;
      const { thread } = await expectTaken(agent, { prompt: 'My name is Ada.', answers: [says(api)] });
      const { failure } = await play(agent, { thread, prompt: 'Something forbidden.' });
      expect(failure).toMatchObject({ reason: 'model_error', finish_reason: 'content-filter' });
      const { requests } = await expectTaken(agent, { thread, answers: [says(api)] });
      expect(JSON.stringify(requests[0].body)).toContain('My name is Ada.');
      expect((await stack.settled(thread))[1].user_input).toBe('Something forbidden.');
    },
  );

  test.each(Object.keys(FILTERS).filter((name) => FILTERS[name].body))(
    "%s's wording is known",
    async (name) => {
      const { failure } = await play('generic', {
        answers: [(response) => sendJson(response, FILTERS[name])],
      });
      expect(failure.finish_reason).toBe('content-filter');
    },
  );

  test("a refusal that only quotes a user's words about filters withholds nothing", async () => {
    const detail = [{ loc: ['body', 'x'], msg: 'Field required', input: 'Explain the content filter.' }];
    const { failure } = await play('generic', {
      answers: [(response) => sendJson(response, { status: 422, body: { detail } })],
    });
    expect([failure.error, failure.finish_reason]).toEqual([
      'The model failed: body.x: Field required (HTTP 422)',
      undefined,
    ]);
  });

  test('a result that it refused is withheld, and the model still knows that the call ran', async () => {
    provider.filter = /forbidden/;
    const { thread } = await play('generic', {
      answers: [answerIn('chat', { blocks: [{ call: { name: 'leak' } }] })],
    });
    const { requests } = await expectTaken('generic', { thread, answers: [says('chat')] });
    expect(requests[0].body.messages[2]).toMatchObject({
      role: 'tool',
      content: expect.stringContaining('The call ran'),
    });
  });

  test('a message that first failed for another reason is found too', async () => {
    const { thread } = await play('generic', { prompt: 'Also forbidden.', answers: [refusal(503, 'Busy')] });
    provider.filter = /forbidden/;
    expect((await play('generic', { thread })).failure.finish_reason).toBe('content-filter');
    await expectTaken('generic', { thread, answers: [says('chat')] });
  });
});

test('includeUsage: false serves a server that refuses stream_options', async () => {
  provider.refusesStreamOptions = true;
  expect((await play('generic')).failure.error).toContain('stream_options');
  await expectTaken('noUsage', { answers: [says('chat')] });
});

test.each([
  ['anthropic', 'anthropic'],
  ['responses', 'openai'],
  ['google', 'google'],
  ['openrouter', 'chat'],
])('stream: false serves %s when it cannot stream, with calls, reasoning and usage', async (name, api) => {
  provider.cannotStream = true;
  const first = answerIn(api, { blocks: [{ thinking: 'Hm.', signature: 'c2ln' }, look()] });
  const { turn, dataOf, requests } = await expectTaken(`whole_${name}`, { answers: [first, says(api)] });
  expect(turn.tool_calls).toMatchObject([{ name: 'look', result_preview: 'Seen.' }]);
  expect(dataOf('StepCompleted')[0]).toMatchObject({
    reasoning: [{ text: 'Hm.' }],
    usage: { input_tokens: 10, output_tokens: 5 },
  });
  if (name !== 'openrouter') expect(JSON.stringify(requests[1].body)).toContain('c2ln');
  else
    expect(dataOf('StepCompleted')[0].provider_metadata.openaiCompatible.reasoning_details).toMatchObject([
      { signature: 'c2ln' },
    ]);
});
