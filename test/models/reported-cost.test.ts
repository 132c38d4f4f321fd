import { useOneModel } from '../support/one-model';
import { answerIn } from '../support/provider-streams';

const { provider, play } = useOneModel();

const chat = (name, more) => ({ provider: 'openai-compatible', name, baseURL: provider.url, ...more });
const costOf = async (model, usage, agent) =>
  (await play({ model, ...agent }, answerIn('chat', { blocks: [{ text: 'Fine.' }], usage }))).end.cost_usd;
const LISTED = '0.000075';

test.each([
  [
    'OpenRouter',
    { cost: 0.0000688, is_byok: false, cost_details: { upstream_inference_cost: 0.0000688 } },
    '0.0000688',
  ],
  [
    'OpenRouter with BYOK',
    { cost: 0.1, is_byok: true, cost_details: { upstream_inference_cost: 0.2 } },
    '0.3',
  ],
  ['a free model', { cost: 0, is_byok: false }, '0'],
  ['an exponent', { cost: 1.5e-7, is_byok: false }, '0.00000015'],
  ['Perplexity', { cost: { request_cost: 0.005, total_cost: 0.00512 } }, '0.00512'],
  ['xAI', { cost_in_usd_ticks: 37756000 }, '0.0037756'],
  ['DeepInfra', { estimated_cost: 2.68e-5 }, '0.0000268'],
])(
  'the cost that is reported counts, for a listed model and an unknown one: %s',
  async (_name, usage, usd) => {
    expect(await costOf(chat('gpt-4o'), usage)).toBe(usd);
    expect(await costOf(chat('house-model', { stream: false }), usage)).toBe(usd);
  },
);

test.each([
  ['in no known unit', { cost: 12 }],
  ['in another currency', { cost: { total_cost: 12, currency: 'CNY' } }],
  ["only a router's fee", { cost: 0, is_byok: true, cost_details: { upstream_inference_cost: null } }],
  ['negative', { cost: -1, is_byok: false }],
  ['no number', { cost: 'n/a', is_byok: false }],
  ['null', { cost: null, is_byok: false }],
])('the list counts where the cost is %s', async (_name, usage) => {
  expect(await costOf(chat('gpt-4o'), usage)).toBe(LISTED);
});

test.each([true, false])(
  "OpenRouter's address tells the unit of a bare cost (stream: %s)",
  async (stream) => {
    const model = chat('house/model', { baseURL: 'http://openrouter.test/api/v1', stream });
    expect(await costOf(model, { cost: 0.25 })).toBe('0.25');
  },
);

test('a price in the config comes first', async () => {
  const [price, usage] = [
    { input: 1, output: 2 },
    { cost: 9, is_byok: false },
  ];
  expect(await costOf(chat('gpt-4o', { price }), usage)).toBe('0.00002');
  expect(await costOf(chat('gpt-4o'), usage, { price })).toBe('0.00002');
});

test.each([
  ["Vercel's gateway", { gateway: { cost: '0.0000147', marketCost: '0.0000147' } }, '0.0000147'],
  ['that with a surcharge', { gateway: { cost: '0.1', surchargeCost: '0.02', gatewayCost: '0.12' } }, '0.12'],
  ['that with BYOK', { gateway: { cost: '0', marketCost: '0.0000945', gatewayCost: '0' } }, '0.0000945'],
  ['xAI', { xai: { costInUsdTicks: 1 } }, '0.0000000001'],
  ['nobody known', { house: { cost: 3 } }, null],
])("a model object's metadata has the cost of %s", async (_name, providerMetadata, usd) => {
  const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
  const ending = { finishReason: { unified: 'stop', raw: 'stop' }, usage, providerMetadata };
  const parts = [
    { type: 'text-delta', id: '0', delta: 'Fine.' },
    { type: 'finish', ...ending },
  ];
  const model = {
    specificationVersion: 'v3',
    provider: 'house',
    modelId: 'house-model',
    doStream: async () => ({ stream: ReadableStream.from(parts) }),
    doGenerate: async () => ({ content: [{ type: 'text', text: 'Fine.' }], ...ending }),
  };
  for (const stream of [true, false])
    expect((await play({ model: { model, stream } })).end.cost_usd).toBe(usd);
});
