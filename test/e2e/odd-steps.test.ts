import { useStack } from '../support/stack';

/** Each is source text that changes the parts of a model's first step, as a provider package of a user's might. */
const ODD_PARTS = {
  'flat metadata on a call': `call.providerMetadata = { p: 'flat', kept: { a: 1 } }`,
  'a list as metadata': `call.providerMetadata = [1]; text.providerMetadata = { p: [1] }`,
  'null metadata on reasoning': `thought.providerMetadata = { p: null }`,
  'a BigInt in metadata': `text.providerMetadata = { p: { n: 1n } }`,
  'circular metadata': `const p = {}; p.p = p; call.providerMetadata = thought.providerMetadata = { p }`,
  'metadata 1,000 levels deep': `let p = {}; for (let n = 0; n < 1000; n++) p = { p }; call.providerMetadata = { p }`,
  'more tokens than two steps can add up': `finish.usage.inputTokens.total = Number.MAX_SAFE_INTEGER`,
  'usage that is no number': `finish.usage.outputTokens.total = NaN`,
};
const ODD_STEPS = {
  'arguments that are not text': `call.input = { a: 1 }`,
  'a name that is not text': `call.toolName = 7`,
  'a finish reason that is not text': `finish.finishReason = { unified: 7 }`,
};

const model = (world) => `
  const changes = { ${Object.entries({ ...ODD_PARTS, ...ODD_STEPS })
    .map(([name, source]) => `${JSON.stringify(name)}({ thought, text, call, finish }) { ${source} }`)
    .join()} };
  async function doStream({ prompt }) {
    const name = prompt.findLast(({ role }) => role === 'user').content[0].text;
    await fetch('${world}/tool', { method: 'POST', body: JSON.stringify({ name }) });
    const isFirst = prompt.at(-1).role === 'user' && name in changes;
    const thought = { type: 'reasoning-delta', id: 'r', delta: 'Hm.' };
    const text = { type: 'text-delta', id: 't', delta: isFirst ? 'Looking.' : 'Done.' };
    const call = { type: 'tool-call', toolCallId: 'c', toolName: 'look', input: '{}' };
    const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
    const finish = { type: 'finish', finishReason: { unified: 'stop', raw: 'stop' }, usage };
    if (isFirst) changes[name]({ thought, text, call, finish });
    return { stream: ReadableStream.from(isFirst ? [thought, text, call, finish] : [text, finish]) };
  }
  export default { agents: { default: {
    model: { specificationVersion: 'v3', provider: 'own', modelId: 'odd', supportedUrls: {}, doStream },
    tools: { look: { description: 'Looks', execute: () => 'seen' } },
  } } };`;

const stack = useStack({ config: model });
const modelCalls = (prompt) => stack.world.toolRuns.filter(({ name }) => name === prompt).length;

test.each(Object.keys(ODD_PARTS))('a step with %s is stored without it', async (prompt) => {
  const { turn } = await stack.play([], { prompt });
  expect(turn).toMatchObject({ response: 'Done.', tool_calls: [{ result_preview: 'seen' }] });
  expect(modelCalls(prompt)).toBe(2);
});

test('the metadata beside an odd part is kept', async () => {
  const { thread } = await stack.play([], { prompt: 'flat metadata on a call' });
  const { data } = await stack.eventOf(thread, 'StepCompleted');
  expect(data.calls[0].provider_metadata).toEqual({ kept: { a: 1 } });
});

test.each(Object.keys(ODD_STEPS))('a step with %s fails its thread, after one model call', async (prompt) => {
  const { thread, turn } = await stack.play([], { prompt });
  expect(turn.state).toBe('Failed');
  expect((await stack.eventOf(thread, 'ThreadFailed')).data.reason).toBe('model_error');
  expect(modelCalls(prompt)).toBe(1);
  expect((await stack.play([], { thread })).turn.response).toBe('Done.');
});
