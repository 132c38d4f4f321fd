import { createOpenAI } from '@ai-sdk/openai';
import { useJudgedAnswers } from '../support/judged-answers';
import { everyServer } from '../support/models';
import { answerIn, chat } from '../support/provider-streams';

const { provider, agentWith } = useJudgedAnswers();

const APIS = { generic: 'chat', anthropic: 'anthropic', responses: 'openai', google: 'google' };
const HALF = { text: 'Your refund is' };
const CALL = { call: { name: 'stock' } };
const agentOn = (server, more, options) =>
  agentWith({ model: { ...everyServer(provider.url)[server], ...more }, ...options });

describe.each([true, false])('with stream: %s', (stream) => {
  test.each([
    ['generic', 'abort'],
    ['generic', 'repetition'],
    ['generic', 'network_error'],
    ['generic', 'a_new_word'],
    ['google', 'OTHER'],
    ['google', 'FINISH_REASON_UNSPECIFIED'],
    ['anthropic', 'a_new_word'],
    ['responses', 'max_messages'],
  ])('on %s, %s is no answer, and its calls do not run', async (server, finish) => {
    const play = await agentOn(server, { stream });
    for (const blocks of [[HALF], [HALF, CALL]]) {
      const { error, ran } = await play([answerIn(APIS[server], { blocks, finish })]);
      expect([error, ran]).toEqual([`The model failed: it ended its answer with ${finish}.`, []]);
    }
  });

  test.each([
    ['response.incomplete', 'incomplete'],
    ['response.completed', 'incomplete'],
    ['response.completed', 'cancelled'],
  ])('%s with the status %s and no reason is no answer', async (type, status) => {
    const answer = answerIn('openai', { blocks: [HALF, CALL] });
    const last = { type, response: { ...answer.at(-1).response, status } };
    const { error, ran } = await (await agentOn('responses', { stream }))([answer.with(-1, last)]);
    expect([error, ran]).toEqual([`The model failed: it ended its answer with ${status}.`, []]);
  });

  test.each([
    ...['eos', 'eos_token', 'stop_sequence', 'end_turn', 'end', 'STOP', 'COMPLETE'].map((word) => [
      word,
      undefined,
    ]),
    ['model_length', 'length'],
    ['max_tokens', 'length'],
    ['model_context_window_exceeded', 'length'],
    ['sensitive', 'content-filter'],
    ['guardrail_intervened', 'content-filter'],
  ])('%s completes, cut by %s', async (finish, cut) => {
    const play = await agentOn('generic', { stream });
    expect(await play([answerIn('chat', { blocks: [HALF], finish })])).toMatchObject({
      reply: HALF.text,
      cut,
    });
  });

  test("the reason of the provider behind OpenRouter outweighs OpenRouter's stop", async () => {
    const answer =
      (native_finish_reason) =>
      (response, { body }) => {
        const said = { [body.stream ? 'delta' : 'message']: { content: HALF.text } };
        const json = JSON.stringify({ choices: [{ ...said, finish_reason: 'stop', native_finish_reason }] });
        response.end(body.stream ? `data: ${json}\n\n` : json);
      };
    const play = await agentOn('generic', { stream });
    expect((await play([answer('MALFORMED_FUNCTION_CALL')])).error).toContain('MALFORMED_FUNCTION_CALL');
    expect((await play([answer('a_new_word')])).reply).toBe(HALF.text);
  });
});

test('an answer that broke off is asked for again, of a model object too', async () => {
  const model = createOpenAI({ baseURL: provider.url, apiKey: 'a-key' }).chat('house-model');
  const play = await agentWith({ model, maxRetries: 1 });
  const answers = [chat([{ content: HALF.text }], 'abort'), chat([{ content: '12 euros.' }], 'eos')];
  expect((await play(answers)).reply).toBe('12 euros.');
});

test.each(['length', 'model_length', 'filter'])(
  'whole calls in an answer cut by %s do not run',
  async (finish) => {
    const answers = [
      answerIn('chat', { blocks: [HALF, CALL, CALL], finish }),
      chat([{ content: HALF.text }]),
    ];
    expect(await (await agentOn('generic'))(answers)).toMatchObject({ reply: HALF.text, ran: [] });
  },
);

test('the words before a call that was not passed on are no answer', async () => {
  const play = await agentOn('generic');
  expect((await play([chat([{ content: 'I will look.' }], 'tool_calls')])).error).toContain(
    'did not pass on',
  );
});

describe('a stream with no finish reason', () => {
  const usage = { prompt_tokens: 10, completion_tokens: 2 };
  const chunk = (content, more, finish_reason = null) => ({
    choices: [{ delta: { content }, finish_reason }],
    ...more,
  });

  test.each([
    ['usage on every chunk', [chunk('Your ', { usage }), chunk('refund is', { usage })]],
    ['usage on its only chunk', [chunk('Your', { usage })]],
    ['usage from its first text on', [chunk(''), chunk('Your', { usage })]],
    ['usage on every chunk, the last of them empty', [chunk('Your', { usage }), chunk('', { usage })]],
    ['an empty reason on every chunk', [chunk('Your ', {}, ''), chunk('refund is', {}, '')]],
  ])('is half of one if it has %s', async (_, answer) => {
    expect((await (await agentOn('generic'))([answer])).error).toContain('ended before the answer did');
  });

  test.each([
    ['usage only on its last text', [chunk('Fi'), chunk('ne.', { usage })]],
    [
      'a last chunk of usage alone',
      [chunk('Fi', { usage }), chunk('ne.', { usage }), { choices: [], usage }],
    ],
    ['a reason that an empty one follows', [chunk('Fine.', {}, 'stop'), chunk('', {}, '')]],
  ])('is whole if it has %s', async (_, answer) => {
    expect((await (await agentOn('generic'))([answer])).reply).toBe('Fine.');
  });

  test('is whole if it was not streamed', async () => {
    expect((await (await agentOn('generic', { stream: false }))([[chunk('Fine.')]])).reply).toBe('Fine.');
  });
});
