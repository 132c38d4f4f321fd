import { buildAgents, configSchema } from '@threadlog/runtime';
import { completeUnlessStalled } from '@threadlog/runtime/loop/model-stall';
import { StallError } from '@threadlog/runtime/models/model-error';
import { Scheduler } from '../sim/scheduler';
import { everyServer } from '../support/models';
import { answerIn, anthropic, chat, open, Provider, sse } from '../support/provider-streams';
import { until } from '../support/until';

const provider = new Provider();
beforeAll(() => provider.start());
afterAll(() => provider.stop());

const TIMEOUT_S = 600;
const NEVER = 'never';

async function modelOn(server, more) {
  const model = { ...everyServer(provider.url)[server], ...more };
  return (await buildAgents(configSchema.parse({ agents: { default: { model } } }), '.', {})).get('default')
    .model;
}

/** One try, on a virtual clock. `send` resolves once the server's events have given the try this many parts. */
async function begin(model, { idleMs, prompt = 'Hello.' } = {}) {
  const time = new Scheduler();
  const controller = new AbortController();
  const state = { parts: 0 };
  const response = await new Promise((resolve) => {
    provider.prepare(resolve);
    const request = { messages: [{ role: 'user', text: prompt }], tools: [], signal: controller.signal };
    completeUnlessStalled(
      model,
      { ...request, onDelta() {}, onProgress: () => state.parts++ },
      { clock: time.clock, idleMs },
    ).then(
      (answer) => (state.answer = answer),
      (error) => (state.stalledAt = error instanceof StallError ? time.time / 1000 : error),
    );
  });
  async function pass(seconds) {
    let isOver = false;
    time.clock.after(seconds * 1000, () => (isOver = true));
    await time.runWhile(() => !isOver);
  }
  return {
    time,
    state,
    response,
    pass,
    async send(events, parts) {
      const due = state.parts + parts;
      if (!response.headersSent) open(response).flushHeaders();
      response.write(sse(events));
      await until(() => state.parts >= due);
    },
    /** The second at which it is given up, if nothing more comes. */
    async givenUpAt() {
      await pass(TIMEOUT_S);
      const { stalledAt = NEVER } = state;
      controller.abort();
      return stalledAt;
    },
  };
}

const upTo = (count, api, ...blocks) => answerIn(api, { blocks }).slice(0, count);
const [TEXT, THOUGHT, CALL] = [
  { text: 'Hel' },
  { thinking: 'Hm.' },
  { call: { name: 'write', args: '{"a' } },
];
const searches = anthropic.message([anthropic.call('s1', 'web_search', '{}', 'server_tool_use')]).slice(0, 4);

test.each([
  ['in text', 'generic', upTo(1, 'chat', TEXT), 5, 90],
  ['in text', 'anthropic', upTo(3, 'anthropic', TEXT), 4, 90],
  ['in text', 'responses', upTo(3, 'openai', TEXT), 4, 90],
  ['in text', 'google', upTo(1, 'google', TEXT), 3, 90],
  ['in text', 'gemini', upTo(1, 'chat', TEXT), 5, 90],
  ['after its headers', 'generic', [], 1, 90],
  ['after message_start', 'anthropic', upTo(1, 'anthropic'), 2, 90],
  ['in reasoning that it streams', 'deepseek', upTo(1, 'chat', THOUGHT), 5, 90],
  ['in a call', 'responses', upTo(3, 'openai', CALL), 4, 90],
  ['in a call', 'generic', upTo(1, 'chat', CALL), 5, 300],
  ['in thinking that is displayed', 'anthropic', upTo(3, 'anthropic', THOUGHT), 4, 300],
  ['in thinking that is not displayed', 'anthropic', upTo(2, 'anthropic', THOUGHT), 3, NEVER],
  ['in a call', 'anthropic', upTo(3, 'anthropic', CALL), 4, NEVER],
  ['while its own tool works', 'anthropic', searches, 6, NEVER],
  ['in a reasoning item', 'responses', upTo(4, 'openai', THOUGHT), 4, NEVER],
  ['after its headers', 'google', [], 1, NEVER],
  ['after a chunk with only its role', 'gemini', chat([{ role: 'assistant' }]).slice(0, 1), 3, NEVER],
])('silence %s on %s', async (_, server, events, parts, seconds) => {
  const stream = await begin(await modelOn(server));
  await stream.send(events, parts);
  expect(await stream.givenUpAt()).toBe(seconds);
});

test.each([
  ['generic', {}, 300],
  ['generic', { name: 'o3' }, NEVER],
  ['generic', { name: 'openai/gpt-5' }, NEVER],
  ['generic', { providerOptions: { openaiCompatible: { reasoningEffort: 'high' } } }, NEVER],
  ['generic', { stream: false }, NEVER],
  ['anthropic', {}, 90],
  ['responses', { name: 'gpt-4.1' }, 90],
])('silence before any part, on %s with %j', async (server, more, seconds) => {
  expect(await (await begin(await modelOn(server, more))).givenUpAt()).toBe(seconds);
});

test('a long prompt takes long to read', async () => {
  const stream = await begin(await modelOn('generic'), { prompt: 'x'.repeat(40_000) });
  await stream.send([], 1);
  expect(await stream.givenUpAt()).toBeCloseTo(200, 0);
});

test('a model that was billed for reasoning that it did not stream may think in silence from then on', async () => {
  const model = await modelOn('generic');
  const first = await begin(model);
  const usage = { completion_tokens_details: { reasoning_tokens: 3 } };
  open(first.response).end(sse(answerIn('chat', { blocks: [TEXT], usage })));
  await until(() => first.state.answer);
  expect(await (await begin(model)).givenUpAt()).toBe(NEVER);
});

test('text after a long thought has the usual limit, from its last piece', async () => {
  const events = answerIn('anthropic', { blocks: [{ thinking: '' }, TEXT] });
  const stream = await begin(await modelOn('anthropic'));
  await stream.send(events.slice(0, 2), 3);
  await stream.pass(200);
  await stream.send(events.slice(2, 7), 5);
  expect(await stream.givenUpAt()).toBe(290);
});

test.each([
  [undefined, 90],
  [70_000, 130],
])(
  'with modelIdleMs %s, a stream that sends only an empty chunk is given up at second %i',
  async (idleMs, seconds) => {
    const stream = await begin(await modelOn('generic'), { idleMs });
    await stream.send(upTo(1, 'chat', TEXT), 5);
    await stream.pass(60);
    await stream.send(chat([{ content: '' }]).slice(0, 1), 1);
    expect(await stream.givenUpAt()).toBe(seconds);
  },
);

test('a modelIdleMs of the config holds while the model thinks too', async () => {
  const stream = await begin(await modelOn('responses'), { idleMs: 5000 });
  await stream.send(upTo(2, 'openai', THOUGHT), 3);
  expect(await stream.givenUpAt()).toBe(5);
});

test('no timer is set for a chunk', async () => {
  const stream = await begin(await modelOn('generic'));
  await stream.send(upTo(50, 'chat', ...Array(50).fill(TEXT)), 103);
  expect(stream.time.scheduled).toBe(1);
  await stream.givenUpAt();
});
