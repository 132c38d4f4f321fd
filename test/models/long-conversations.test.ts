import { everyServer, useModels } from '../support/models';
import { answerIn, refusal } from '../support/provider-streams';
import { OVERFLOWS } from '../support/providers/overflows';
import { sendJson } from '../support/providers/wire';

const { provider, stack, play } = useModels(
  (url) => `
    const tools = { read: { execute: ({ size, tag = '' }) => tag + 'r'.repeat(size) } };
    const { anthropic, responses, google, generic } = ${JSON.stringify(everyServer(url))};
    const price = { input: 1, output: 1 };
    const agent = (model, more) => ({ model, tools, price, maxRetries: 0, ...more });
    export default { agents: {
      anthropic: agent(anthropic), responses: agent(responses), google: agent(google), generic: agent(generic),
      compact: agent(generic, { compact: true }),
      capped: agent(generic, { maxContextCharacters: 20_000 }),
      lead: agent(generic, { members: ['generic'] }),
    } };`,
);

const says =
  (text) =>
  ({ api }) =>
    answerIn(api, { blocks: [{ text }] });
const reads = (count, size) =>
  answerIn('chat', {
    blocks: Array.from({ length: count }, (_, index) => ({
      call: { name: 'read', args: { size, tag: `result ${index} ` } },
    })),
  });
const chatSays = (text) => says(text)({ api: 'chat' });
const textOf = ({ body }) => JSON.stringify(body);
const isSummaryRequest = ({ body }) => body.messages[0].role === 'system';

/** Sends all the messages, and gives their replies. */
async function converse(thread, agent, prompts) {
  for (const prompt of prompts) await stack.send([], { thread, agent, prompt });
  return (await stack.settled(thread)).slice(-prompts.length).map(({ response }) => response);
}

const prompts = (count, size) =>
  Array.from({ length: count }, (_, index) => `Message ${index} ${'m'.repeat(size)}`);
const accepted = () =>
  provider.requests.filter((request) => !provider.refusals.some((refused) => refused.request === request));

/** The share of requests that begin with the whole of the one before. */
function prefixShare(requests) {
  const sent = requests.map(({ body }) => JSON.stringify(body.messages).slice(0, -1));
  return sent.slice(1).filter((text, index) => text.startsWith(sent[index])).length / (sent.length - 1);
}

test.each(['anthropic', 'responses', 'google', 'generic'])(
  'on %s, a conversation that outgrows a 32k window goes on, and what was learnt of the window outlives the engine',
  async (agent) => {
    Object.assign(provider, { window: 32_000, respond: says('Fine.') });
    const thread = await stack.newThread();
    expect(await converse(thread, agent, prompts(30, 8000))).toEqual(Array(30).fill('Fine.'));
    expect(provider.refusals).toHaveLength(1);
    expect(textOf(provider.requests.at(-1))).toMatch(/Earlier turns .* were left out.*Message 28 /);

    await stack.engine.stop();
    await stack.run('engine');
    expect(await converse(thread, agent, ['More.'])).toEqual(['Fine.']);
    expect(provider.refusals).toHaveLength(1);
  },
);

test.each(Object.keys(OVERFLOWS))("%s's words for an overflow are known", async (name) => {
  const { thread } = await play('generic', { prompt: 'o'.repeat(5000), answers: [chatSays('Fine.')] });
  const overflow = (response) => sendJson(response, OVERFLOWS[name](9000, 8000));
  const { turn, requests } = await play('generic', { thread, answers: [overflow, chatSays('Fine.')] });
  expect(turn.response).toBe('Fine.');
  expect(textOf(requests[1]).length).toBeLessThan(textOf(requests[0]).length);
});

test('a limit of tokens per minute is no overflow', async () => {
  const { thread } = await play('generic', { prompt: 'o'.repeat(5000), answers: [chatSays('Fine.')] });
  const { requests, failure } = await play('generic', {
    thread,
    answers: [refusal(429, 'Too many tokens, please wait.')],
  });
  expect([requests.length, failure.reason]).toEqual([1, 'model_error']);
});

test('ten results of 60 kB fit 128k: the largest are cut, with a note, and the log keeps them whole', async () => {
  provider.window = 128_000;
  const calls = [...Array(10).fill(60_000), 500].map((size) => ({ call: { name: 'read', args: { size } } }));
  const { turn, requests, dataOf } = await play('generic', {
    answers: [answerIn('chat', { blocks: calls }), chatSays('Read.')],
  });
  expect(turn.response).toBe('Read.');
  const results = requests
    .at(-1)
    .body.messages.filter(({ role }) => role === 'tool')
    .map(({ content }) => content);
  expect(results).toEqual([
    ...Array(10).fill(expect.stringMatching(/^r{30000,}\n\[Shortened .* 60000 characters\]$/)),
    'r'.repeat(500),
  ]);
  expect(dataOf('ActionExecuted').filter(({ output }) => output.length === 60_000)).toHaveLength(10);
});

test("a member's results are cut too", async () => {
  provider.window = 8000;
  const delegates = answerIn('chat', { blocks: [{ call: { name: 'generic', args: { task: 'Read.' } } }] });
  const { dataOf } = await play('lead', {
    answers: [delegates, reads(3, 60_000), chatSays('Read.'), chatSays('Done.')],
  });
  expect(dataOf('ActionExecuted').at(-1)).toMatchObject({ action_name: 'generic', output: 'Read.' });
});

test.each([
  ['ten large results', () => reads(10, 60_000), 'result 9 '],
  ['600 results', () => reads(600, 1000), '600 of \\"read\\"'],
])('after a turn with %s, the follow-up goes with all that was said', async (_, step, kept) => {
  const { thread } = await play('generic', { prompt: 'My name is Ada.', answers: [chatSays('Hello, Ada.')] });
  await play('generic', { thread, prompt: 'Read them all.', answers: [step(), chatSays('They say r.')] });
  const { requests } = await play('generic', { thread, prompt: 'And?', answers: [chatSays('That is all.')] });
  for (const said of ['My name is Ada.', 'Hello, Ada.', 'Read them all.', 'They say r.', kept])
    expect(textOf(requests[0])).toContain(said);
  expect(textOf(requests[0]).length).toBeLessThan(100_000);
});

test('a message that alone is too long fails with the cause, and the next is answered', async () => {
  Object.assign(provider, { window: 2000, respond: says('Fine.') });
  const { thread } = await play('generic', { prompt: 'My name is Ada.' });
  const { failure, requests } = await play('generic', { thread, prompt: 'x'.repeat(200_000) });
  expect(failure.error).toContain('maximum context length is 2000');
  expect(requests.length).toBeLessThan(4);
  const next = await play('generic', { thread });
  expect(next.turn.response).toBe('Fine.');
  expect(textOf(next.requests.at(-1))).toContain('My name is Ada.');
});

test('a limit in the config is kept in blocks, so requests keep their prefix', async () => {
  provider.respond = says('Fine.');
  await converse(await stack.newThread(), 'capped', prompts(80, 900));
  const sizes = provider.requests.map(({ body }) =>
    body.messages.reduce((sum, { content }) => sum + content.length, 0),
  );
  expect(Math.max(...sizes)).toBeLessThanOrEqual(20_000);
  expect(prefixShare(provider.requests)).toBeGreaterThan(0.9);
});

describe('compact', () => {
  /** Its summaries know only what their request held. */
  const summarising = (request) =>
    says(
      isSummaryRequest(request)
        ? `Noted: ${textOf(request).match(/The code is \d+/)?.[0] ?? 'nothing'}`
        : 'f'.repeat(500),
    )(request);

  test('over 120 turns on a 15k window, the first fact stays, prefixes hold, and each summary is made and paid once', async () => {
    Object.assign(provider, { window: 15_000, respond: summarising });
    const thread = await stack.newThread();
    const replies = await converse(thread, 'compact', ['The code is 4711.', ...prompts(59, 1500)]);
    await stack.engine.stop();
    await stack.run('engine');
    replies.push(...(await converse(thread, 'compact', prompts(60, 1501))));

    expect(replies).toEqual(Array(120).fill('f'.repeat(500)));
    expect(textOf(provider.requests.at(-1))).toContain('Noted: The code is 4711');
    expect(prefixShare(provider.requests)).toBeGreaterThan(0.85);
    const covered = (await stack.events(thread, 'ContextCompacted')).map(({ data }) => data.turns);
    expect(covered).toEqual([...new Set(covered)].sort((a, b) => a - b));
    expect(covered).toHaveLength(accepted().filter(isSummaryRequest).length);

    const cost = String((accepted().length * 15) / 1e6);
    const costs = async () => [
      (await stack.ok('GET', `/api/conversations/${thread}/state`)).cost_usd,
      (
        await stack.sql(
          'SELECT trim_scale(sum(cost_usd))::text AS sum FROM turns WHERE conversation_id = $1',
          [thread],
        )
      )[0].sum,
    ];
    expect(await costs()).toEqual([cost, cost]);
    expect(await stack.cli(['verify'])).toMatchObject({ code: 0 });
  });

  test('a history of many windows is summarised piece by piece', async () => {
    provider.respond = summarising;
    const thread = await stack.newThread();
    await converse(thread, 'generic', ['The code is 4711.', ...prompts(30, 4000)]);
    provider.window = 5000;
    const { turn, requests } = await play('compact', { thread });
    expect(turn.state).toBe('Completed');
    expect(textOf(requests.at(-1))).toContain('Noted: The code is 4711');
    const read = accepted().map(textOf).join();
    expect(prompts(30, 4000).filter((prompt) => !read.includes(prompt))).toEqual([]);
  });

  test('a summary that fails does not fail the message', async () => {
    Object.assign(provider, {
      window: 2000,
      respond: (request) => (isSummaryRequest(request) ? refusal(400, 'No.') : chatSays('Fine.')),
    });
    const thread = await stack.newThread();
    expect(await converse(thread, 'compact', prompts(8, 1500))).toEqual(Array(8).fill('Fine.'));
    expect(provider.requests.some(isSummaryRequest)).toBe(true);
    expect(await stack.events(thread, 'ContextCompacted')).toEqual([]);
  });
});

test.each(['anthropic', 'responses', 'google', 'generic'])(
  'on %s, a long turn whose first steps are left out is still taken, and its newest result is whole',
  async (agent) => {
    let steps = 0;
    const thought = { thinking: 'On. '.repeat(250) };
    provider.window = 4000;
    provider.respond = ({ api }) => {
      const call = { name: 'read', args: { size: 3000, tag: `result ${steps++} ` } };
      return answerIn(api, { blocks: [thought, steps <= 20 ? { call } : { text: 'Read.' }] });
    };
    const { turn, refusals } = await play(agent);
    const taken = accepted().map(textOf);

    expect(turn.response).toBe('Read.');
    expect(refusals.length).toBeLessThanOrEqual(3);
    expect(taken.at(-1)).toMatch(/Your first \d+ steps/);
    expect(
      taken.slice(1).filter((text, step) => !text.includes(`result ${step} ${'r'.repeat(3000)}`)),
    ).toEqual([]);
  },
);
