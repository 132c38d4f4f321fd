import { Readable } from 'node:stream';
import { createAnthropic } from '@ai-sdk/anthropic';
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { createOpenAI } from '@ai-sdk/openai';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { answerIn, open, Provider, sse } from '../provider-streams';
import { World } from '../world';
import { modelRequest } from './request';

let provider;
beforeEach(() => (provider = new Provider()).start());
afterEach(() => provider.stop());

const MODELS = {
  anthropic: (options) => createAnthropic(options)('claude-sonnet-4-5'),
  openai: (options) => createOpenAI(options).responses('gpt-5'),
  google: (options) => createGoogleGenerativeAI(options)('gemini-3-pro-preview'),
  chat: (options) => createOpenAICompatible({ ...options, name: 'local', includeUsage: true })('any'),
};
const prompt = [{ role: 'user', content: [{ type: 'text', text: 'Hello' }] }];
const blocks = [{ thinking: 'Hm' }, { text: 'So' }, { call: { id: 'c1', name: 'look', args: { a: 1 } } }];

describe.each(Object.keys(MODELS))("%s, read by the AI SDK's client", (api) => {
  const model = () => MODELS[api]({ baseURL: provider.url, apiKey: 'key' });
  const stream = async () => Readable.from((await model().doStream({ prompt })).stream).toArray();

  test.each([
    ['stop', 'stop'],
    ['length', 'length'],
    ['filter', 'content-filter'],
  ])('a stream ends with %s', async (finish, unified) => {
    provider.prepare(answerIn(api, { blocks: blocks.slice(0, 2), finish, usage: { input: 7 } }));
    const parts = await stream();
    expect(parts.map(({ delta }) => delta).filter(Boolean)).toEqual(['Hm', 'So']);
    expect(parts.at(-1)).toMatchObject({ finishReason: { unified }, usage: { inputTokens: { total: 7 } } });
  });

  test('a server that cannot stream answers whole, and takes its answer back', async () => {
    provider.cannotStream = true;
    provider.respond = (request) => answerIn(request.api, { blocks });
    await expect(stream()).rejects.toThrow('verified to stream');

    const providerOptions = { openai: { store: false } };
    const { content, finishReason } = await model().doGenerate({ prompt, providerOptions });
    expect(finishReason.unified).toBe('tool-calls');
    expect(content.map(({ text, input }) => text ?? input).sort()).toEqual(['Hm', 'So', '{"a":1}']);

    const returned = content.map((part) => ({
      ...part,
      input: { a: 1 },
      providerOptions: part.providerMetadata,
    }));
    const result = { ...content.at(-1), type: 'tool-result', output: { type: 'text', value: 'ok' } };
    const step = [
      { role: 'assistant', content: returned },
      { role: 'tool', content: [result] },
    ];
    await model().doGenerate({ prompt: [...prompt, ...step], providerOptions });
    expect(provider.refusals).toHaveLength(1);
  });

  test('a request that overflows or is filtered uses up no answer', async () => {
    provider.prepare(answerIn(api, { blocks }));
    provider.window = 5;
    await expect(stream()).rejects.toThrow(/too long|exceeds|maximum context/);
    provider.window = undefined;
    provider.filter = /^Hello$/;
    const ending = await stream().then(
      (parts) => parts.at(-1).finishReason.unified,
      (error) => error.responseBody,
    );
    expect(ending).toMatch(/content.filter|invalid_prompt/);
    expect([provider.refusals.length, provider.answers.length]).toEqual([2, 1]);
  });
});

test('a signature counts as issued when a function wrote it', async () => {
  const events = answerIn('anthropic', { blocks: [{ thinking: 'Hm', signature: 's' }] });
  provider.prepare((response) => open(response).end(sse(events)));
  const body = JSON.stringify({ messages: prompt, stream: true });
  await (await fetch(`${provider.url}/messages`, { method: 'POST', body })).text();
  expect(provider.issued.hasSignature('anthropic', 's')).toBe(true);
});

test('stream_options can be refused', async () => {
  provider.refusesStreamOptions = true;
  await expect(MODELS.chat({ baseURL: provider.url }).doStream({ prompt })).rejects.toThrow('stream_options');
});

test.each([
  ['127.0.0.1:1', '/v1', 'generic'],
  ['127.0.0.1:1', '/gemma/v1', 'gemma'],
  ['api.mistral.ai:8080', '/v1', 'mistral'],
  ['api.groq.com', '/openai/v1', 'groq'],
  ['openrouter.ai', 'http://openrouter.ai/api/v1', 'openrouter'],
])('host %s with %s is %s', (host, base, flavour) => {
  expect(modelRequest({ url: `${base}/chat/completions`, headers: { host } }).flavour).toBe(flavour);
});

test('the scripted model refuses too', async () => {
  const world = await new World().start();
  world.window = 5;
  const asking = MODELS.chat({ baseURL: world.url }).doStream({ prompt });
  await expect(asking.finally(() => world.stop())).rejects.toThrow('maximum context length is 5');
  expect(world.refusals).toHaveLength(1);
});
