import { createAnthropic } from '@ai-sdk/anthropic';
import { greatestUsage } from '../../libs/runtime/src/models/estimate';
import { useOneModel } from '../support/one-model';
import { answerIn, refusal } from '../support/provider-streams';
import { cacheFaults, PromptCache } from '../support/providers/prompt-cache';

const { provider, chatWith, play } = useOneModel();

const instructions = 'Be brief. '.repeat(500);
const tools = { look: { execute: () => 'Seen. '.repeat(50) }, nothing: { execute: () => '' } };
const claude = (more) => ({
  provider: 'anthropic',
  name: 'claude-sonnet-4-5',
  baseURL: provider.url,
  apiKey: 'a-key',
  ...more,
});
const routed = (name, more) => ({
  provider: 'openai-compatible',
  name,
  baseURL: 'http://openrouter.test/openrouter/v1',
  ...more,
});
const asObject = (name) =>
  createAnthropic({ name, baseURL: `${provider.url}/vertex`, apiKey: 'a-key' })('claude-sonnet-4-5');

const FINE = { text: 'Fine.' };
const calls = (count, label = 'n') =>
  Array.from({ length: count }, (_, index) => ({ call: { name: 'look', args: { [label]: index } } }));
const billed = (cache, ...steps) => {
  provider.respond = (request) =>
    answerIn(request.api, { blocks: steps.shift(), usage: cache.usageOf(request) });
  return [];
};

async function tokensReadByAnotherConversation(agent) {
  const cache = new PromptCache();
  const first = await chatWith(agent);
  await first(billed(cache, [FINE]));
  const other = await chatWith(agent);
  const { steps } = await other(billed(cache, [FINE]), { content: 'Hello' });
  return steps[0].usage.cache_read_tokens;
}
const usagesOf = (...turns) => turns.flatMap(({ steps }) => steps.map(({ usage }) => usage));
const marksIn = (body) => JSON.stringify(body).split('"cache_control"').length - 1;

describe.each([
  ['Anthropic', () => claude()],
  ['Anthropic, unstreamed', () => claude({ stream: false })],
  ['OpenRouter', () => routed('anthropic/claude-sonnet-4.5')],
  ["a model object of Vertex's kind", () => asObject('vertex.anthropic.messages')],
])('%s', (_name, model) => {
  test('each step and each turn reads all that the last one sent, also after a step of 60 blocks', async () => {
    const cache = new PromptCache();
    const turn = await chatWith({ model: model(), instructions, tools });
    const first = await turn(billed(cache, calls(1, 'a'), calls(30), calls(2, 'b'), [FINE]));
    const second = await turn(billed(cache, calls(1), [FINE]));
    const usages = usagesOf(first, second);
    expect([first.refusals, second.refusals, usages.length]).toEqual([[], [], 6]);
    const sent = usages.map(({ input_tokens }) => input_tokens);
    expect(usages.map((usage) => usage.cache_read_tokens)).toEqual([0, ...sent.slice(0, -1)]);
    expect(usages.map((usage) => usage.cache_read_tokens + usage.cache_write_tokens)).toEqual(sent);
  });

  test('another conversation reads the instructions', async () => {
    const agent = { model: model(), instructions, tools };
    expect(await tokensReadByAnotherConversation(agent)).toBeGreaterThan(instructions.length / 4);
  });

  test("a page's note, which the next turn lacks, costs only its own turn", async () => {
    const cache = new PromptCache();
    const turn = await chatWith({ model: model(), tools });
    const onPage = (id) => ({ page: { id, intent: 'send', context: 'The cart.' } });
    const first = await turn(billed(cache, [FINE]), { content: instructions });
    const second = await turn(billed(cache, calls(15), [FINE]), onPage('a'));
    const third = await turn(billed(cache, [FINE]), onPage('b'));
    expect(JSON.stringify(second.body)).toContain('The cart.');
    expect(third.steps[0].usage.cache_read_tokens).toBeGreaterThan(first.steps[0].usage.input_tokens);
  });

  test('an empty result is no fault', async () => {
    const turn = await chatWith({ model: model(), instructions, tools });
    const { refusals, steps } = await turn(
      billed(new PromptCache(), [{ call: { name: 'nothing' } }], [FINE]),
    );
    expect([refusals, steps[1].usage.cache_read_tokens]).toEqual([[], steps[0].usage.input_tokens]);
  });
});

test('after a long turn whose thinking is dropped, the next reads up to its question', async () => {
  const cache = new PromptCache();
  const providerOptions = { anthropic: { thinking: { type: 'enabled', budgetTokens: 1024 } } };
  const turn = await chatWith({ model: claude({ providerOptions }), instructions, tools });
  const thought = { thinking: 'Hm.' };
  const first = await turn(billed(cache, [thought, ...calls(15)], [thought, FINE]), {
    content: instructions,
  });
  const second = await turn(billed(cache, [thought, FINE]));
  expect([first.refusals, second.refusals]).toEqual([[], []]);
  expect(second.steps[0].usage.cache_read_tokens).toBe(first.steps[0].usage.input_tokens);
});

test('with no instructions, conversations share the tools', async () => {
  const agent = { model: claude(), tools: { look: { ...tools.look, description: instructions } } };
  expect(await tokensReadByAnotherConversation(agent)).toBeGreaterThan(instructions.length / 4);
});

test('a request for a summary, which nothing reads again, is not marked', async () => {
  provider.respond = () => answerIn('anthropic', { blocks: [FINE] });
  const turn = await chatWith({ model: claude(), compact: true, maxContextMessages: 2 });
  await turn([]);
  expect((await turn([])).requests.map(({ body }) => marksIn(body) > 0)).toEqual([false, true]);
});

const ownMark = { type: 'ephemeral', ttl: '1h' };
test.each([
  ['promptCache: false', 0, () => claude({ promptCache: false })],
  ['promptCache: false at OpenRouter', 0, () => routed('anthropic/claude-opus-4.1', { promptCache: false })],
  ['promptCache: false on a model object', 0, () => ({ model: asObject(), promptCache: false })],
  ["the user's own setting", 1, () => claude({ providerOptions: { anthropic: { cacheControl: ownMark } } })],
  [
    "the user's own at OpenRouter",
    1,
    () =>
      routed('anthropic/claude-opus-4.1', {
        providerOptions: { openaiCompatible: { cache_control: ownMark } },
      }),
  ],
  ['a model that caches by itself', 0, () => routed('openai/gpt-4o')],
  ['an open Qwen', 0, () => routed('qwen/qwen3-32b')],
  ["Alibaba's own Qwen", 2, () => routed('qwen/qwen3-coder-plus')],
  ["OpenRouter's alias for the latest", 2, () => routed('~anthropic/claude-sonnet-latest')],
  ['promptCache: true for an alias', 2, () => routed('@preset/support', { promptCache: true })],
  ["a server's name for its rules", 2, () => routed('anthropic/claude-opus-4.1', { rules: 'openai' })],
])('%s gives %i marks', async (_name, marks, model) => {
  provider.respond = ({ api }) => answerIn(api, { blocks: [FINE] });
  const { body, end } = await play({ model: model(), instructions });
  expect([end.response, marksIn(body)]).toEqual(['Fine.', marks]);
});

test.each([
  [400, 'system.0.cache_control: Extra inputs are not permitted'],
  [400, 'A maximum of 4 blocks with cache_control may be provided. Found 5.'],
  [403, 'You invoked an unsupported model or your request did not allow prompt caching.'],
])('a server that refuses marks gets no more: %i %s', async (status, message) => {
  provider.respond = ({ body }) =>
    marksIn(body) ? refusal(status, message) : answerIn('anthropic', { blocks: [FINE] });
  const turn = await chatWith({ model: claude(), instructions });
  expect((await turn([])).requests).toHaveLength(2);
  const { requests, end } = await turn([]);
  expect([requests.length, end.response]).toEqual([1, 'Fine.']);
});

describe("a model object of Bedrock's kind", () => {
  const thinking = { bedrock: { reasoningConfig: { type: 'enabled', budgetTokens: 1024 } } };

  /** What it was given for a step that calls a tool without thinking, and for the next. */
  async function sentTo(modelId) {
    const sent = [];
    const doGenerate = async (options) => ({
      content: [
        sent.push(options) === 1
          ? { type: 'tool-call', toolCallId: 'c', toolName: 'look', input: '{}' }
          : { type: 'text', ...FINE },
      ],
      finishReason: { unified: sent.length === 1 ? 'tool-calls' : 'stop' },
      usage: { inputTokens: {}, outputTokens: {} },
    });
    const model = {
      specificationVersion: 'v3',
      provider: 'amazon-bedrock',
      modelId,
      doStream() {},
      doGenerate,
    };
    await play({ model: { model, stream: false, providerOptions: thinking }, instructions, tools });
    return sent;
  }

  test.each([
    ['us.anthropic.claude-sonnet-4-5-20250929-v1:0', 3],
    ['anthropic.claude-3-haiku-20240307-v1:0', 0],
    ['meta.llama3-70b-instruct-v1:0', 0],
  ])('%s gets %i cache points', async (modelId, points) => {
    expect(JSON.stringify((await sentTo(modelId))[1].prompt).split('cachePoint')).toHaveLength(points + 1);
  });

  test('does not start to think in the middle of a turn', async () => {
    const sent = await sentTo('anthropic.claude-sonnet-4-5-20250929-v1:0');
    expect(sent.map(({ providerOptions }) => providerOptions)).toEqual([thinking, { bedrock: {} }]);
  });
});

test("a step's ceiling allows for writing all of it to the cache", () => {
  const writtenBy = (provider, name) => greatestUsage(2000, { provider, name }).cache_write_tokens;
  expect([writtenBy('anthropic', 'claude-sonnet-4-5'), writtenBy('openai', 'gpt-5')]).toEqual([1000, 0]);
});

describe('the fake', () => {
  const cache_control = { type: 'ephemeral' };
  const text = (text, more) => ({ type: 'text', text, ...more });
  const saying = (...content) => ({ messages: [{ role: 'user', content }] });

  test.each([
    ['maximum of 4', saying(...Array(5).fill(text('a', { cache_control })))],
    ['empty text', saying(text('', { cache_control }))],
    ['thinking.cache_control', saying({ type: 'thinking', cache_control })],
    [
      'within `tool_result.content`',
      saying({ type: 'tool_result', content: [text('a', { cache_control })] }),
    ],
    ['cache_control: Extra inputs', { ...saying(text('a')), cache_control }],
  ])('refuses with "%s"', (wording, body) => expect([...cacheFaults(body, false)].join()).toContain(wording));

  test.each([
    [19, true],
    [20, false],
  ])('finds an entry %i blocks back: %s', (blocks, isFound) => {
    const cache = new PromptCache();
    cache.bill(saying(text(instructions, { cache_control })));
    const later = saying(
      text(instructions),
      ...Array(blocks - 1).fill(text('a')),
      text('b', { cache_control }),
    );
    expect(cache.bill(later).read > 0).toBe(isFound);
  });
});
