import { useJudgedAnswers } from '../support/judged-answers';
import { everyServer, SERVERS } from '../support/models';
import { answerIn } from '../support/provider-streams';

const { provider, agentWith } = useJudgedAnswers();
const APIS = { anthropic: 'anthropic', responses: 'openai', google: 'google' };
/** The others are reached only through a proxy. */
const DIRECT = SERVERS.filter((server) => !['groq', 'cerebras'].includes(server));
const output = { type: 'object', properties: { count: { type: 'integer' } }, required: ['count'] };

async function agentOn(server, options) {
  const play = await agentWith({
    model: everyServer(provider.url)[server],
    maxRetries: undefined,
    ...options,
  });
  const thought = { thinking: 'Hm.', signature: server in APIS ? 'signed' : undefined };
  const answer = (block, finish) => answerIn(APIS[server] ?? 'chat', { blocks: [block].flat(), finish });
  return {
    play,
    answer,
    says: (text, finish) => answer([thought, { text }], finish),
    calls: (name) => answer([thought, { call: { name } }]),
  };
}
const lastSent = ({ body }) => JSON.stringify((body.messages ?? body.input ?? body.contents).slice(-2));

describe('an answer that misses `output`', () => {
  test.each(DIRECT)('on %s, is shown its problem, and no tool runs again', async (server) => {
    const { play, says, calls } = await agentOn(server, { output });
    const { reply, ran, requests, refusals, step } = await play([
      calls('stock'),
      says('{"count":"many"}'),
      says('{"count":4}'),
    ]);

    expect([reply, ran.length, refusals]).toEqual(['{"count":4}', 1, []]);
    expect(lastSent(requests[2])).toMatch(/many.*answer\.count must be integer/);
    expect(step.corrected).toEqual([
      { text: '{"count":"many"}', correction: expect.stringContaining('integer') },
    ]);
    expect(step.usage.input_tokens).toBe(20);
  });

  test.each(['Four.', '{}', '[4]', '{"count":4'])('%j is corrected twice, and then fails', async (text) => {
    const { play, says } = await agentOn('generic', { output });
    const { error, requests } = await play(Array(9).fill(says(text)));
    expect([requests.length, error]).toEqual([3, expect.stringMatching(/JSON|schema/)]);
  });

  test('is not asked for again if it was cut off', async () => {
    const { play, says } = await agentOn('generic', { output });
    expect((await play([says('{"cou', 'length')])).requests).toHaveLength(1);
  });
});

describe('a call as text', () => {
  const MARKUP = '<function=stock><parameter=skus>["K-2"]</parameter></function>';

  test.each(DIRECT)('on %s, is answered with a request for a real call', async (server) => {
    const { play, says, calls } = await agentOn(server);
    const { reply, requests, refusals } = await play([says(MARKUP), calls('stock'), says('Four.')]);
    expect([reply, refusals]).toEqual(['Four.', []]);
    expect(lastSent(requests[1])).toContain('real tool call');
    expect(JSON.stringify(requests[2].body)).not.toContain('<function');
  });

  test('that the model keeps to fails the turn, and is no part of its text', async () => {
    const { play, says } = await agentOn('generic');
    const { error, step, ran, requests } = await play(Array(9).fill(says(MARKUP)));
    expect([error, step.text, ran, requests.length]).toEqual([expect.stringContaining('as text'), '', [], 3]);
  });
});

describe('an empty answer', () => {
  test.each([
    ['generic', []],
    ['generic', [{ text: ' \n' }]],
    ['generic', [{ text: '<think></think>' }]],
    ['anthropic', []],
    ['responses', []],
    ['google', [{ text: '' }]],
  ])('on %s, %j is asked for again, and then fails', async (server, blocks) => {
    const { play, answer } = await agentOn(server, { maxRetries: 1 });
    const { error, requests } = await play([answer(blocks), answer(blocks)]);
    expect([error, requests.length]).toEqual([expect.stringContaining('empty answer'), 2]);
  });

  test('stands after a tool has done the work, but not after a call that failed', async () => {
    const { play, answer, says, calls } = await agentOn('generic');
    expect((await play([calls('stock'), answer([])])).reply).toBeNull();
    expect((await play([calls('missing'), answer([]), says('I cannot.')])).reply).toBe('I cannot.');
  });
});
