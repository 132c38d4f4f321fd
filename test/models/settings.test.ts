import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAI } from '@ai-sdk/openai';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { describeIssues } from '@threadlog/events';
import { configSchema } from '@threadlog/runtime';
import { useOneModel } from '../support/one-model';
import { answerIn, refusal } from '../support/provider-streams';

const { provider, build, chatWith, play } = useOneModel();

const fine = ({ api }) => answerIn(api, { blocks: [{ text: 'Fine.' }] });
beforeEach(() => void (provider.respond = fine));

const tuned = { maxOutputTokens: 500, temperature: 0.2 };
const openai = (name, query = '') => ({
  provider: 'openai-compatible',
  name,
  baseURL: `${provider.url}/openai/v1${query}`,
  ...tuned,
});
const limitsIn = ({ max_tokens, max_completion_tokens, temperature }) => ({
  max_tokens,
  max_completion_tokens,
  temperature,
});
const REASONER = { max_completion_tokens: 500 };
const USUAL = { max_tokens: 500, temperature: 0.2 };

describe('what reasoning models refuse', () => {
  test.each([
    ['gpt-5', REASONER],
    ['gpt-5-mini-2025-08-07', REASONER],
    ['o3', REASONER],
    ['o4-mini', REASONER],
    ['gpt-5.1', { ...REASONER, temperature: 0.2 }],
    ['gpt-5-chat-latest', { ...REASONER, temperature: 0.2 }],
    ['gpt-4o', USUAL],
    ['gpt-35-turbo', USUAL],
    ['gpt-oss-120b', USUAL],
    ['olmo-2', USUAL],
  ])('%s is known by its name', async (name, sent) => {
    const { requests, body, end } = await play({ model: openai(name) });
    expect([requests.length, limitsIn(body), end.response]).toEqual([1, sent, 'Fine.']);
  });

  const connection = () => ({ baseURL: `${provider.url}/openai/v1`, apiKey: 'a-key' });
  test.each([
    ["a deployment's name", () => openai('support-bot'), REASONER],
    ["that with a server's rules", () => ({ ...openai('support-bot'), rules: 'openai' }), REASONER],
    [
      'a later model that thinks',
      () => ({ ...openai('gpt-5.1'), providerOptions: { openaiCompatible: { reasoningEffort: 'low' } } }),
      REASONER,
    ],
    [
      "OpenAI's model object",
      () => ({ model: createOpenAI(connection()).chat('support-bot'), ...tuned }),
      REASONER,
    ],
    [
      'a compatible model object',
      () => ({
        model: createOpenAICompatible({ name: 'my-azure', ...connection() })('support-bot'),
        ...tuned,
      }),
      REASONER,
    ],
    ['an old API version', () => openai('azure/gpt-6', '?api-version=2024-06-01'), USUAL],
  ])('the refusal teaches it once, for %s', async (_name, model, sent) => {
    const turn = await chatWith({ model: model() });
    expect((await turn([])).refusals).not.toEqual([]);
    const { requests, body, end } = await turn([]);
    expect([requests.length, limitsIn(body), end.response]).toEqual([1, sent, 'Fine.']);
  });

  test('a model with no system role gets its instructions in the first message', async () => {
    const { body, end } = await play({ model: openai('old-thinker'), instructions: 'Be brief.' });
    expect([body.messages, end.response]).toEqual([[{ role: 'user', content: 'Be brief.\n\nHi' }], 'Fine.']);
  });

  test.each([
    "Invalid 'temperature': decimal above maximum value. Expected a value <= 2, but got 3 instead.",
    'max_tokens is too large: 500. This model supports at most 400 completion tokens.',
    "Invalid 'max_completion_tokens': integer below minimum value.",
  ])('a wrong value is not hidden: %s', async (message) => {
    const { requests, end } = await play({ model: openai('gpt-4o') }, refusal(400, message));
    expect([requests.length, end.error]).toEqual([1, expect.stringContaining(message)]);
  });

  test("the config's own rule holds", async () => {
    const { body } = await play({
      model: { ...openai('house'), rules: { outputLimit: 'max_completion_tokens' } },
    });
    expect(limitsIn(body)).toEqual({ ...REASONER, temperature: 0.2 });
  });
});

describe('baseURL', () => {
  const at = (name, path) => ({ provider: name, name: 'm', apiKey: 'a-key', baseURL: provider.url + path });

  test.each([
    [
      'openai-compatible',
      '/deployments/d?api-version=2025-04-01',
      '/deployments/d/chat/completions?api-version=2025-04-01',
    ],
    ['openai-compatible', '/d/chat/completions?api-version=1', '/d/chat/completions?api-version=1'],
    ['openai-compatible', '/v1/?a=1&a=2&sig=x%2By/z,w#part', '/v1/chat/completions?a=1&a=2&sig=x%2By/z,w'],
    ['openai-compatible', '/v1/chat/completions/', '/v1/chat/completions'],
    ['openai-compatible', '/v1//', '/v1/chat/completions'],
    ['openai-compatible', '?a=1', '/chat/completions?a=1'],
    ['openai', '/openai/responses?api-version=preview', '/openai/responses?api-version=preview'],
    ['anthropic', '/v1/messages?beta=true', '/v1/messages?beta=true'],
    ['google', '/v1beta/?team=7', '/v1beta/models/m:streamGenerateContent?alt=sse&team=7'],
    [
      'google',
      '/v1beta/models/m:streamGenerateContent?alt=sse',
      '/v1beta/models/m:streamGenerateContent?alt=sse',
    ],
  ])('of %s, %s', async (name, path, url) => {
    const { requests, end } = await play({ model: at(name, path) });
    expect([requests.map((request) => request.url), end.response]).toEqual([[url], 'Fine.']);
  });

  test('a key in its query is in no event', async () => {
    provider.respond = ({ url }) => refusal(401, `No access to ${url} with open/sesame+1`);
    const { events, end } = await play({
      model: at('openai-compatible', '/v1?api-version=2025-04-01&code=open%2Fsesame%2B1#a'),
    });
    expect(end.error).toContain('api-version=2025-04-01');
    expect(JSON.stringify(events)).not.toContain('sesame');
  });
});

test("a key in a query, or beside a model object, is redacted from a tool's result", async () => {
  const model = {
    ...openai('gpt-4o', '?api-version=2025-04-01&api-key=open-sesame-1'),
    maxOutputTokens: undefined,
  };
  const fallback = {
    model: createOpenAI({ apiKey: 'a-key' })('gpt-5'),
    headers: { 'x-key': 'open-sesame-2' },
  };
  const tools = { env: { execute: () => '2025-04-01 open-sesame-1 open-sesame-2' } };
  const asks = answerIn('chat', { blocks: [{ call: { name: 'env' } }] });
  const { body } = await play({ model, fallbackModels: [fallback], tools }, asks);
  expect(body.messages.at(-1).content).toBe('2025-04-01 [REDACTED] [REDACTED]');
});

describe('a model object with settings', () => {
  const claude = () => createAnthropic({ baseURL: provider.url, apiKey: 'a-key' })('claude-sonnet-4-5');

  test('gets each of them, as a fallback too', async () => {
    const fallback = {
      model: claude(),
      ...tuned,
      providerOptions: { anthropic: { metadata: { userId: 'ada' } } },
      headers: { 'x-team': 'sales' },
      price: { input: 1, output: 2 },
      stream: false,
    };
    const empty = refusal(402, 'No credit.');
    const { requests, body, end } = await play(
      { model: openai('gpt-4o'), fallbackModels: [fallback] },
      empty,
    );
    expect(body).toMatchObject({ ...USUAL, metadata: { user_id: 'ada' } });
    expect([body.stream, requests[1].headers['x-team'], end.cost_usd]).toEqual([
      undefined,
      'sales',
      '0.00002',
    ]);
  });

  test('keeps to its rules and its types of file', async () => {
    const agent = {
      model: { model: claude(), rules: { takesSystem: false }, mediaTypes: [] },
      instructions: 'Be brief.',
    };
    expect((await play(agent)).body.messages[0].content[0].text).toBe('Be brief.\n\nHi');
    expect((await build({ default: agent })).get('default').model.mediaTypes).toEqual([]);
  });

  test('a key among its headers is in no error, even if the request is not seen', async () => {
    const doStream = ({ headers }) => Promise.reject(new Error(`Bad ${headers['x-key']}`));
    const model = { specificationVersion: 'v3', provider: 'house', modelId: 'm', doStream };
    expect((await play({ model: { model, headers: { 'x-key': 'sesame' } } })).end.error).toMatch(
      /Bad (?!sesame)/,
    );
  });

  const streaming = { specificationVersion: 'v3', provider: 'house', modelId: 'm', doStream() {} };
  test.each([
    [{ model: 'gpt-5' }, 'model.model: expected a model object'],
    [{ model: undefined }, 'model.model: expected a model object'],
    [{ model: createOpenAI() }, 'model.model: expected a model object'],
    [{ model: { ...streaming, specificationVersion: 'v2' } }, 'specification v3 or v4'],
    [{ model: streaming, apiKey: 'k' }, 'apiKey cannot be set beside a model object, which takes headers,'],
    [{ model: streaming, maxOutputTokens: 0 }, 'model.maxOutputTokens: '],
    [{ model: streaming, stream: false }, 'model.stream: this model object has no doGenerate'],
  ])('a mistake is named (%#)', (model, message) => {
    const { error } = configSchema.safeParse({ agents: { default: { model } } });
    expect(describeIssues(error.issues, 'config')).toContain(message);
  });
});

test('models have one endpoint if name, address and credentials are the same', async () => {
  const object = createOpenAI({ apiKey: 'a-key' })('gpt-5');
  const base = { ...openai('gpt-5'), apiKey: 'a-key', headers: { 'X-Team': 'a' } };
  const models = [
    base,
    { ...base, baseURL: `${base.baseURL}/`, temperature: 1, headers: { 'x-team': 'a' } },
    object,
    { model: object, temperature: 1 },
    { ...base, name: 'o3' },
    { ...base, apiKey: 'another' },
    { ...base, headers: { 'X-Team': 'b' } },
    { ...base, baseURL: `${base.baseURL}?key=another` },
  ];
  const agents = await build(Object.fromEntries(models.map((model, index) => [`a${index}`, { model }])));
  const endpoints = models.map((_, index) => agents.get(`a${index}`).models[0].endpoint);
  expect(endpoints.map((endpoint) => endpoints.indexOf(endpoint))).toEqual([0, 0, 2, 2, 4, 5, 6, 7]);
});
