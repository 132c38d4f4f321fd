import { argumentSchema } from '../../libs/runtime/src/tools/argument-schema';
import { checkOutput } from '../../libs/runtime/src/models/structured-output';
import { useOneModel } from '../support/one-model';
import { answerIn } from '../support/provider-streams';

const { provider, play } = useOneModel();

const TOTAL = { type: 'object', properties: { total: { type: 'number' } }, required: ['total'] };
const JSON_TEXT = '{"total": 12}';
const fenced = (text, label = 'json') => `\`\`\`${label}\n${text}\n\`\`\``;
const check = async (text, schema = TOTAL) => checkOutput(text, await argumentSchema(schema, 'answer'));

test('a turn whose answer has words around its block completes with the block', async () => {
  const model = { provider: 'openai-compatible', name: 'house-model', baseURL: provider.url };
  const text = `Here is the result:\n${fenced(JSON_TEXT)}`;
  const { end, requests } = await play({ model, output: TOTAL }, answerIn('chat', { blocks: [{ text }] }));
  expect([end.response, requests.length]).toEqual([JSON_TEXT, 1]);
});

test.each([
  `${fenced(JSON_TEXT)}\nLet me know if you need more.`,
  `Sure!\r\n\r\n\`\`\`JSON\r\n${JSON_TEXT}\r\n\`\`\`\r\n`,
  `Result: \`\`\`json ${JSON_TEXT}\`\`\``,
  `~~~json\n${JSON_TEXT}\n~~~`,
  `\`\`\`json\n${JSON_TEXT}`,
  `Here is the result: ${JSON_TEXT}. Anything else?`,
  `**Result:** \`${JSON_TEXT}\``,
  `${JSON_TEXT}\n\nThat is the 5" screen [1].`,
  `<answer>${JSON_TEXT}</answer>`,
  `I ran\n${fenced('if (a) {', 'js')}\nand got\n${fenced('{"rows": 3}')}\nSo:\n${fenced(JSON_TEXT)}`,
  `${fenced(JSON_TEXT)}\nOnce more:\n${fenced('{ "total":12 }')}`,
  `Of {total} in [the list](a):\n${fenced(JSON_TEXT, '')}`,
])('the block is taken from %j', async (text) =>
  expect(await check(text)).toEqual({ output_json: JSON_TEXT }),
);

test.each([
  ['{"total": 12, "note": "a } and \\" and ```json {\\"total\\": 1}```"}', TOTAL],
  ['[1, 2]', { type: 'array' }],
  ['"twelve"', { type: 'string' }],
  ['12', { type: 'number' }],
])('%s is taken whole, beside a footnote', async (json, schema) => {
  expect(await check(`As in [1]:\n${fenced(json)}\n[1] The list.`, schema)).toEqual({ output_json: json });
});

test.each([
  [`${fenced(JSON_TEXT)}\nor\n${fenced('{"total": 13}')}`, /several JSON values/],
  [`${fenced(JSON_TEXT)}\nNo, it is {"total": 13}`, /several JSON values/],
  [`${fenced('{"total": 12345678901234567890}')}\n${fenced('{"total": 12345678901234567891}')}`, /several/],
  [`Draft:\n${fenced(JSON_TEXT)}\nFinal:\n\`\`\`json\n{"total": 1`, /not valid JSON: .* at position 11/],
  [`{"parts": [\n${JSON_TEXT},\n{"tot`, /not valid JSON/],
  [`{'result':\n${JSON_TEXT}\n}`, /not valid JSON: Quoted object key expected/],
  [`Here:\n${fenced(`[\n${JSON_TEXT}\n]`)}`, /answer must be object/],
  [`Here:\n${fenced('{"total": "12"}')}`, /answer\.total must be number/],
  [`I cannot say ${JSON_TEXT} without the order.`, /not JSON\. Give the JSON alone/],
  ['', /not JSON\./],
])('nothing is guessed from %j', async (text, error) => {
  expect(await check(text)).toEqual({ output_error: expect.stringMatching(error) });
});

test.each(['[', '{}\n', '{"', '```\n1', '\\'])('a megabyte of %j is refused', async (piece) => {
  expect(await check(piece.repeat(2 ** 20 / piece.length + 1))).toHaveProperty('output_error');
});
