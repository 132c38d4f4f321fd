import { args, call, failed, jsonLines, ok, readFiles, step } from '../../../../test/support/transcripts';
import { readSpan } from './read-span';
import { WaitingSpans } from './waiting-spans';

const from = (role, ...parts) => ({ role, parts });
const words = (content) => ({ type: 'text', content });
const [tide, high, wind, calm] = ['Tide?', 'High.', 'Wind?', 'Calm.'].map((text, index) =>
  from(index % 2 ? 'assistant' : 'user', words(text)),
);
const asks = from('assistant', { type: 'tool_call', id: 'a', name: 'tide', arguments: args });
const answer = from('tool', { type: 'tool_call_response', id: 'a', response: '4' });

const span = (trace, time, attributes, more = {}) => ({
  trace_id: trace,
  span_id: `s${time}`,
  start_time: time,
  end_time: time + 1,
  attributes,
  ...more,
});
const messages = (input, output) => ({
  'gen_ai.input.messages': JSON.stringify(input),
  'gen_ai.output.messages': JSON.stringify(output),
});
const chat = (trace, time, input, output, more = {}) =>
  span(trace, time, { ...messages(input, output), ...more });
const agent = (trace, time, input, output, more = {}) => ({
  ...chat(trace, time, input, output, { 'gen_ai.operation.name': 'invoke_agent', ...more }),
  end_time: time + 9,
});
const tool = (trace, time, result, more = {}) =>
  span(
    trace,
    time,
    {
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': 'tide',
      'gen_ai.tool.call.id': 'a',
      'gen_ai.tool.call.arguments': JSON.stringify(args),
      'gen_ai.tool.call.result': result,
    },
    more,
  );
const named = { 'gen_ai.conversation.id': 'c' };
const FIRST_TURN = { user: 'Tide?', steps: [step('', [call('a', ok('4'))]), step('High.')] };
const BOTH_TURNS = { turns: [FIRST_TURN, { user: 'Wind?', steps: [step('Calm.')] }] };
const firstTurn = [chat('t', 11, [tide], [asks]), chat('t', 15, [tide, asks, answer], [high])];
const history = [...firstTurn, chat('u', 21, [tide, asks, answer, high, wind], [calm])];

async function transcriptsOf(...texts) {
  const records = await readFiles(Object.fromEntries(texts.map((text, index) => [`file${index}`, text])));
  return records.map(({ problem, warnings, transcript }) => problem ?? warnings ?? transcript);
}

function anyValue(value) {
  if (Array.isArray(value)) return { arrayValue: { values: value.map(anyValue) } };
  if (typeof value === 'object') return { kvlistValue: { values: pairs(value) } };
  return typeof value === 'number' ? { intValue: String(value) } : { stringValue: value };
}
const pairs = (object) => Object.entries(object).map(([key, value]) => ({ key, value: anyValue(value) }));
const otlp = (spans) => ({
  resourceSpans: [
    {
      scopeSpans: [
        {
          spans: spans.map(({ trace_id, attributes }) => ({
            traceId: trace_id,
            attributes: pairs(attributes),
          })),
        },
      ],
    },
  ],
});
const structured = (each) => ({
  ...each,
  attributes: Object.fromEntries(
    Object.entries(each.attributes).map(([key, json]) => [key, JSON.parse(String(json))]),
  ),
});
const asJaeger = ({ trace_id, span_id, attributes }) => ({
  traceID: trace_id,
  spanID: span_id,
  tags: Object.entries(attributes).map(([key, value]) => ({ key, type: 'string', value })),
});

test.each([
  ['a span a line', [jsonLines(history)]],
  ['a list, the newest first', [JSON.stringify(history.toReversed())]],
  ['OTLP', [JSON.stringify(otlp(history), null, 2)]],
  [
    'OTLP with structured values, a batch a line',
    [jsonLines(history.map((each) => otlp([structured(each)])))],
  ],
  ["a console exporter's output", [history.map((each) => JSON.stringify(each, null, 4)).join('\n')]],
  [
    'OTLP logs',
    [
      JSON.stringify({
        resourceLogs: [
          {
            scopeLogs: [{ logRecords: history.map(({ attributes }) => ({ attributes: pairs(attributes) })) }],
          },
        ],
      }),
    ],
  ],
  ['Jaeger', [JSON.stringify({ data: [{ spans: history.map(asJaeger) }] })]],
  ['bare attributes', [jsonLines(history.map(({ attributes }) => attributes))]],
  [
    'events',
    [
      jsonLines(
        history.map((each) => ({ ...each, attributes: {}, events: [{ attributes: each.attributes }] })),
      ),
    ],
  ],
  ['a file for each span', history.map((each) => JSON.stringify(each))],
])('the history that spans repeat is read once: %s', async (_name, texts) => {
  expect(await transcriptsOf(...texts)).toEqual([BOTH_TURNS]);
});

test.each([
  ['spans that were sent twice', [...history, ...history]],
  [
    'the spans of an agent, a tool and HTTP',
    [...history, agent('t', 10, [tide], [high]), tool('t', 13, '4'), span('t', 12, {})],
  ],
  ['a call that failed first', [chat('t', 9, [tide], []), ...history]],
  ['a history without its calls', [...firstTurn, chat('u', 21, [tide, high, wind], [calm])]],
  [
    'a window',
    [chat('t', 15, [tide, asks, answer], [high], named), chat('u', 21, [high, wind], [calm], named)],
  ],
  [
    'only new messages',
    [
      chat('t', 11, [tide], [asks], named),
      chat('t', 15, [answer], [high]),
      chat('u', 21, [wind], [calm], named),
    ],
  ],
  [
    'only agents and tools',
    [agent('t', 10, [tide], [high], named), tool('t', 13, '4'), agent('u', 20, [wind], [calm], named)],
  ],
  [
    "calls with no input, beneath an agent's span",
    [
      ...[
        agent('t', 10, [tide], [high], named),
        chat('t', 11, [], [asks]),
        tool('t', 13, '4'),
        chat('t', 15, [], [high]),
      ],
      ...[agent('u', 20, [wind], [calm], named), chat('u', 21, [], [calm])],
    ],
  ],
])('one conversation is made of %s', async (_name, spans) => {
  expect(await transcriptsOf(jsonLines(spans))).toEqual([BOTH_TURNS]);
});

test('conversations that begin alike stay apart, and so does the work of a member', async () => {
  const spans = [
    chat('t', 11, [tide], [asks], named),
    chat('t', 13, [wind], [calm]),
    chat('t', 15, [tide, asks, answer], [high]),
    chat('u', 12, [tide], [calm]),
  ];
  expect(await transcriptsOf(jsonLines(spans))).toEqual([
    { turns: [FIRST_TURN] },
    { turns: [{ user: 'Tide?', steps: [step('Calm.')] }] },
    { turns: [{ user: 'Wind?', steps: [step('Calm.')] }] },
  ]);
});

test('a tool that is polled keeps each of its calls', async () => {
  const polls = [13, 15].map((time) => chat('t', time, [answer], [asks]));
  const [{ turns }] = await transcriptsOf(
    jsonLines([firstTurn[0], ...polls, chat('t', 17, [answer], [high])]),
  );
  expect(turns[0].steps).toEqual([...Array(3).fill(FIRST_TURN.steps[0]), step('High.')]);
});

test("the reasoning of a reply, the instructions and a tool's failure are kept", async () => {
  const thought = from('assistant', { type: 'reasoning', content: 'Hm' }, ...asks.parts);
  const system = { 'gen_ai.system_instructions': JSON.stringify([words('S')]) };
  const spans = [
    chat('t', 11, [tide], [thought], system),
    tool('t', 13, '4', { status: { status_code: 'ERROR' } }),
    chat('t', 15, [tide, asks, answer], [high], system),
  ];
  const steps = [step('', [call('a', failed('4'))], [{ text: 'Hm' }]), step('High.')];
  expect(await transcriptsOf(jsonLines(spans))).toEqual([{ system: 'S', turns: [{ user: 'Tide?', steps }] }]);
});

test.each([
  [[span('t', 1, { 'gen_ai.input.messages': '[{"role":"us' })], /cut it off/],
  [[span('t', 1, {}), tool('t', 2, '4')], /None of its spans \(2\) has gen_ai.input.messages/],
  [[...firstTurn, tool('u', 2, '4')], /calls are not read/],
  [[chat('t', 1, [tide], [high, calm], { 'gen_ai.request.choice.count': 2 })], /first of 2 choices/],
  [[chat('t', 1, [tide], [high]), chat('t', 3, [tide, calm, wind], [calm])], /differs from its copy/],
])('what is not read is named (%#)', async (spans, complaint) => {
  expect(String((await transcriptsOf(jsonLines(spans))).at(-1))).toMatch(complaint);
});

test('with no more room, conversations that have ended are let go, and one that goes on stays whole', () => {
  const waiting = new WaitingSpans(60_000);
  const add = (each) => waiting.add(readSpan(each), { file: 'f', line: 1 });
  const early = Array.from({ length: 100 }, (_, index) => [
    ...add(chat(`t${index}`, index + 1, [from('user', words(`Port ${index}?`))], [high])),
    ...(index % 2 === 0 ? add(chat('long', index + 1, [wind], [calm], named)) : []),
  ]).flat();
  expect(early.length).toBeGreaterThan(50);
  expect(early.length + waiting.finish().length).toBe(101);
});
