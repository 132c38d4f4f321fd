import { buildAgents, configSchema } from '@threadlog/runtime';
import { inPieces, useJudgedAnswers } from '../support/judged-answers';
import { everyServer } from '../support/models';
import { answerIn, open, sse } from '../support/provider-streams';

const { provider, agentWith } = useJudgedAnswers();

const ARGS = '{"skus": ["K-2"]}';
const JSON_CALL = `{"name": "stock", "arguments": ${ARGS}}`;
const QWEN = '<function=stock><parameter=skus>["K-2"]</parameter></function>';
const agent = (options) => agentWith({ model: everyServer(provider.url).generic, ...options });

const KEPT_FROM_THE_STREAM = [
  QWEN,
  `<tool_call>\n${QWEN}\n</tool_call>\nOne moment, please.`,
  `<function=stock>${ARGS}</function>`,
  `<tool_call>\n${JSON_CALL}\n</tool_call>`,
  `<tool_call>{"arguments": ${ARGS}, "name": "stock"}`,
  '<tool_call>stock\n<arg_key>skus</arg_key>\n<arg_value>["K-2"]</arg_value>\n</tool_call>',
  `[TOOL_CALLS][${JSON_CALL}]`,
  `[TOOL_CALLS]stock[ARGS]${ARGS}`,
  `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>stock\n\`\`\`json\n${ARGS}\n\`\`\`<｜tool▁call▁end｜>`,
  `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>stock<｜tool▁sep｜>${ARGS}<｜tool▁call▁end｜>`,
  '<｜DSML｜function_calls>\n<｜DSML｜invoke name="stock">\n</｜DSML｜invoke>\n</｜DSML｜function_calls>',
  `<|tool_calls_section_begin|><|tool_call_begin|>functions.stock:0<|tool_call_argument_begin|>${ARGS}<|tool_call_end|>`,
  `<|python_tag|>{"name": "stock", "parameters": ${ARGS}}`,
  '<|tool_call>call:stock{skus:[<|"|>K-2<|"|>]}<tool_call|>',
  '<minimax:tool_call>\n<invoke name="stock">\n<parameter name="skus">["K-2"]</parameter>\n</invoke>\n</minimax:tool_call>',
  `<|channel|>commentary to=functions.stock <|constrain|>json<|message|>${ARGS}<|call|>`,
  '```tool_code\nprint(default_api.stock(skus=["K-2"]))\n```',
];

describe('a call that is written as text is no answer, and does not run', () => {
  const CAUSE = 'it wrote a call of "stock" as text';

  test.each(KEPT_FROM_THE_STREAM)('%j, which is not streamed', async (markup) => {
    const play = await agent();
    for (const before of ['', 'Let me check.\n']) {
      const { error, ran, pieces } = await play([inPieces(before + markup, 3)]);
      expect([error, ran, pieces.join('')]).toEqual([expect.stringContaining(CAUSE), [], before]);
    }
  });

  test.each([
    JSON_CALL,
    `{"type": "function", "name": "stock", "parameters": ${ARGS}}`,
    `I will look it up:\n${JSON_CALL}`,
    `\`\`\`json\n{\n  "name": "stock",\n  "arguments": ${ARGS}\n}\n\`\`\``,
    '[stock(skus=["K-2"])]',
    `analysisWe need the stock.assistantcommentary to=functions.stock json${ARGS}`,
    `<think>Hm.</think>${QWEN}`,
    `Let me check ${QWEN}`,
  ])('%j', async (text) => {
    const { error, ran } = await (await agent())([inPieces(text, 3)]);
    expect([error, ran]).toEqual([expect.stringContaining(CAUSE), []]);
  });

  test("under the tool's own name, or its name on the wire", async () => {
    const wireName = ({ body }) => body.tools[1].function.name;
    const calls = (nameIn) => (response, request) =>
      open(response).end(sse(inPieces(`<function=${nameIn(request)}></function>`, 9)));
    const play = await agent();
    for (const nameIn of [wireName, () => 'files.read'])
      expect((await play([calls(nameIn)])).error).toMatch(/a call of "files_read_\w+" as text/);
  });
});

test('the model is asked again, and its real call runs once', async () => {
  const real = answerIn('chat', { blocks: [{ text: QWEN }, { call: { name: 'stock', args: ARGS } }] });
  const play = await agent({ maxRetries: 1 });
  const { reply, ran } = await play([inPieces(QWEN, 9), real, inPieces('Four.', 9)]);
  expect([reply, ran]).toEqual(['Four.', [{ skus: ['K-2'] }]]);
});

test('the answer has the words that correct the model', async () => {
  const config = configSchema.parse({ agents: { default: { model: everyServer(provider.url).generic } } });
  provider.prepare(inPieces(QWEN, 9));
  const { noAnswer } = await (await buildAgents(config, '.', {})).get('default').model.complete({
    messages: [{ role: 'user', text: 'Is K-2 in stock?' }],
    tools: [{ name: 'stock', description: '', inputSchema: { type: 'object' } }],
    signal: new AbortController().signal,
    onDelta() {},
  });
  expect(noAnswer).toMatchObject({
    mayPass: true,
    correction: expect.stringMatching(/"stock".*real tool call/),
  });
});

test.each([
  QWEN.replace('stock', 'weather'),
  QWEN.replace('stock', 'stock_level'),
  `Qwen writes \`${QWEN}\``,
  `A call looks like this:\n\`\`\`xml\n<tool_call>${JSON_CALL}</tool_call>\n\`\`\``,
  `It wrote ${QWEN} and then stopped.`,
  `For example:\n${QWEN}\nThe server parses that.`,
  '<function=stock> is how such a call begins.',
  `The log says:\n> ${QWEN}`,
  '{"name": "stock", "count": 4}',
  '{"name": "stock", "description": "Counts.", "parameters": {}}',
  `{"steps": [\n${JSON_CALL}\n]}`,
  'stock(s) are low (four left)',
])('%j is an answer, and all of it is streamed', async (text) => {
  const { reply, pieces } = await (await agent())([inPieces(text, 3)]);
  expect([reply, pieces.join('')]).toEqual([text, text]);
});

test('JSON for an output schema is an answer, however much it looks like a call', async () => {
  const play = await agent({ output: { type: 'object' } });
  for (const text of [JSON_CALL, JSON.stringify({ said: `So. ${QWEN}` })])
    expect((await play([inPieces(text, 9)])).reply).toBe(text);
});
