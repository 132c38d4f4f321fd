import { inPieces, useJudgedAnswers } from '../support/judged-answers';
import { everyServer } from '../support/models';
import { answerIn, chat } from '../support/provider-streams';

const { provider, agentWith } = useJudgedAnswers();

const SECRET = 'I must hide the margin.';
const REPLY = 'It costs 12 euros.';
const UNOPENED = `${SECRET}</think> ${REPLY}`;
const agentOn = (more, server = 'generic') =>
  agentWith({ model: { ...everyServer(provider.url)[server], ...more } });
const reasoningOf = ({ reasoning }) =>
  reasoning
    .map(({ text }) => text)
    .join('')
    .trim();

test.each([
  UNOPENED,
  `${SECRET}\n</think>\n\n${REPLY}`,
  `${SECRET} </thinking> ${REPLY}`,
  `${SECRET}[/THINK]${REPLY}`,
  `${SECRET}◁/think▷${REPLY}`,
  `${SECRET}</seed:think>${REPLY}`,
  `${SECRET}<|end|><|start|>assistant<|channel|>final<|message|>${REPLY}`,
  `analysis${SECRET}assistantfinal${REPLY}`,
  `<thinking>${SECRET}</thinking>\n${REPLY}`,
  `[THINK]${SECRET}[/THINK]${REPLY}`,
  `◁think▷${SECRET}◁/think▷${REPLY}`,
  `<seed:think>${SECRET}</seed:think>${REPLY}`,
  `<|channel>thought\n${SECRET}<channel|>${REPLY}`,
  `<|START_THINKING|>${SECRET}<|END_THINKING|><|START_RESPONSE|>${REPLY}<|END_RESPONSE|>`,
  `<|channel|>analysis<|message|>${SECRET}<|end|><|start|>assistant<|channel|>final<|message|>${REPLY}<|return|>`,
])('%j is reasoning and a reply, however it is split', async (text) => {
  const play = await agentOn();
  for (const size of [1, 5, 1000]) {
    const { reply, step, pieces } = await play([inPieces(text, size)]);
    expect([reply, reasoningOf(step)]).toEqual([REPLY, SECRET]);
    if (size > 1) expect(pieces.join('')).toBe(REPLY);
  }
});

test.each([
  'Split it at `</think>`. Then trim it.',
  'Like this:\n```\nHm.\n</think>\nSo.\n```\nThat is all.',
  'The tag </think> ends the reasoning.',
  '</think> is the closing tag.',
  'It ends with "</think>". Nothing follows.',
  'End it with </think>',
  'A template has\n<think>\nHm.\n</think>\nAnd then the reply.',
  '{"output":"Hm.</think> So."}',
  'analysis of the margin shows no loss.',
  'Fine.<|end|>',
])('%j stays whole', async (text) => {
  const play = await agentOn();
  for (const size of [1, 1000]) {
    const { reply, pieces } = await play([inPieces(text, size)]);
    expect([reply, pieces.join('')]).toEqual([text, text]);
  }
});

describe('the stream', () => {
  test("has a model's first such reasoning, and then nothing that its step would repeat", async () => {
    const { pieces, step } = await (await agentOn())([inPieces(UNOPENED, 4)]);
    expect([pieces.join(''), step.text]).toEqual([SECRET, REPLY]);
  });

  test.each([
    { name: 'deepseek-ai/DeepSeek-R1-Distill-Qwen-32B' },
    { name: 'Qwen3-30B-A3B-Thinking-2507' },
    { stream: false },
  ])('has none of it for %j', async (model) => {
    expect((await (await agentOn(model))([inPieces(UNOPENED, 4)])).pieces.join('')).toBe(REPLY);
  });

  test('is not held back once reasoning has come in its own field', async () => {
    const answer = chat([{ reasoning_content: SECRET }, { content: 'It ' }, { content: 'is.' }]);
    expect((await (await agentOn({ name: 'qwq-32b' }))([answer])).pieces).toEqual(['It ', 'is.']);
  });

  test('is held back until three answers in a row had no such reasoning', async () => {
    const play = await agentOn();
    await play([inPieces(UNOPENED, 4)]);
    const pieces = [];
    for (let turn = 0; turn < 4; turn++) pieces.push((await play([inPieces('Fine.', 3)])).pieces);
    expect(pieces).toEqual([['Fine.'], ['Fine.'], ['Fine.'], ['Fin', 'e.']]);
  });
});

test('reasoning that is cut off before its closing tag is not the reply', async () => {
  const { error, pieces, step } = await (await agentOn({ name: 'qwq-32b' }))([inPieces(SECRET, 4, 'length')]);
  expect([pieces, step.text]).toEqual([[], '']);
  expect(error).toContain('all its output tokens on reasoning');
});

test.each([
  ['generic', 'chat', {}, false],
  ['deepseek', 'chat', {}, false],
  ['mistral', 'chat', {}, false],
  ['anthropic', 'anthropic', {}, false],
  ['responses', 'openai', {}, false],
  ['google', 'google', {}, false],
  ['generic', 'chat', { name: 'MiniMax-M2' }, true],
])('%s (%s, %j) takes such a step back', async (server, api, more, wantsReasoning) => {
  const play = await agentOn(more, server);
  const { reply, requests, refusals } = await play([
    answerIn(api, { blocks: [{ text: UNOPENED }, { call: { name: 'stock' } }] }),
    answerIn(api, { blocks: [{ text: 'Fine.' }] }),
  ]);
  expect([reply, refusals]).toEqual(['Fine.', []]);
  const sent = JSON.stringify(requests[1].body);
  expect(sent).toContain(REPLY);
  expect(sent.match(/(<think>)?I must hide the margin\.(<\/think>)?/)?.[0]).toBe(
    wantsReasoning ? `<think>${SECRET}</think>` : undefined,
  );
});
