import { toTranscript } from './to-transcript';

const user = (content: unknown) => ({ role: 'user', content });
const asks = (...calls: [id: string, name: string][]) => ({
  role: 'assistant',
  content: null,
  tool_calls: calls.map(([id, name]) => ({ id, function: { name, arguments: '{}' } })),
});
const answers = (id: string | undefined, content: unknown, name?: string) => ({
  role: 'tool',
  tool_call_id: id,
  content,
  name,
});
const read = (...messages: unknown[]) => toTranscript({ messages });
const calls = (...messages: unknown[]) =>
  read(...messages).transcript.turns.flatMap((turn) => turn.steps.flatMap((step) => step.calls));
const results = (...messages: unknown[]) => calls(...messages).map((call) => call.result?.text);

test("Cohere's plan for its calls is the step's reasoning", () => {
  const { transcript } = read(
    user('Tide?'),
    { ...asks(['a', 'tide']), tool_plan: 'I will look it up.' },
    answers('a', 'High'),
  );
  expect(transcript.turns[0].steps[0].reasoning).toEqual([{ text: 'I will look it up.' }]);
});

test('OpenAI form: a greeting, a failed call and an unanswered message', () => {
  expect(
    read(
      { role: 'system', content: 'Be brief.' },
      { role: 'assistant', content: 'Hello', reasoning_content: 'Greet.' },
      user('Tide?'),
      asks(['a', 'tide']),
      answers('a', 'Error: no port'),
      user('Bye'),
    ),
  ).toStrictEqual({
    transcript: {
      system: 'Be brief.',
      turns: [
        { user: '', steps: [{ text: 'Hello', reasoning: [{ text: 'Greet.' }], calls: [] }] },
        {
          user: 'Tide?',
          steps: [
            {
              text: '',
              reasoning: [],
              calls: [
                {
                  id: 'a',
                  name: 'tide',
                  argumentsText: '{}',
                  result: { text: 'Error: no port', isError: true },
                },
              ],
            },
          ],
        },
        { user: 'Bye', steps: [] },
      ],
    },
  });
});

test('Anthropic form: only the flag marks an error, and only text starts a turn', () => {
  const messages = [
    user('Go'),
    {
      role: 'assistant',
      content: [
        { type: 'thinking', thinking: 'Hm', signature: 's' },
        { type: 'redacted_thinking', data: 'x' },
        { type: 'tool_use', id: 'a', name: 't', input: { n: 1 } },
        { type: 'tool_use', id: 'b', name: 't', input: {} },
      ],
    },
    user([{ type: 'tool_result', tool_use_id: 'b', content: 'no', is_error: true }]),
    user([
      { type: 'tool_result', tool_use_id: 'a', content: [{ type: 'text', text: 'Errors: 0' }] },
      { type: 'text', text: 'Next' },
    ]),
  ];
  expect(toTranscript({ messages, system: [{ type: 'text', text: 'S' }] }).transcript).toStrictEqual({
    system: 'S',
    turns: [
      {
        user: 'Go',
        steps: [
          {
            text: '',
            reasoning: [
              { text: 'Hm', signature: 's' },
              { text: '', redacted: 'x' },
            ],
            calls: [
              { id: 'a', name: 't', argumentsText: '{"n":1}', result: { text: 'Errors: 0', isError: false } },
              { id: 'b', name: 't', argumentsText: '{}', result: { text: 'no', isError: true } },
            ],
          },
        ],
      },
      { user: 'Next', steps: [] },
    ],
  });
});

test('calls that share an id get their results in order, or by tool name', () => {
  const step = asks(['0', 'x'], ['0', 'y']);
  expect(results(step, answers('0', '1'), answers('0', '2'))).toEqual(['1', '2']);
  expect(results(step, answers('0', '1', 'y'), answers('0', '2', 'x'))).toEqual(['2', '1']);
});

test('an abandoned call does not take the result of a later one with its id', () => {
  expect(results(asks(['0', 'x']), user('Again'), asks(['0', 'x']), answers('0', 'r'))).toEqual([
    undefined,
    'r',
  ]);
});

test('results with no id, a list of ids or structured content find their calls', () => {
  const legacy = { role: 'assistant', function_call: { name: 'f', arguments: '{}' } };
  expect(results(legacy, { role: 'function', name: 'f', content: 'r' })).toEqual(['r']);
  expect(
    results(
      asks(['a', 'x'], ['b', 'y']),
      { role: 'tool', tool_call_ids: ['b'], content: [{ type: 'bus' }] },
      answers(undefined, 7),
    ),
  ).toEqual(['7', '[{"type":"bus"}]']);
});

test('what cannot be kept as recorded is marked and warned of', () => {
  const { transcript, warnings } = read(
    user([
      { type: 'text', text: 'See' },
      { type: 'image_url', image_url: { url: 'data:,' } },
    ]),
    { role: 'system', content: 'Late' },
  );
  expect(transcript.turns[0]?.user).toBe('See\n[image_url omitted]');
  expect(warnings).toEqual([
    expect.stringMatching(/^Message 1: .*image_url/),
    expect.stringMatching(/^Message 2: .*moved/),
  ]);
});

test.each<[unknown, RegExp]>([
  [answers('nobody', 'r'), /answers no call/],
  [{ role: 'narrator', content: '' }, /"role" must be/],
  [{ role: 'user', parts: [] }, /"content" is missing/],
  [{ role: 'assistant', parts: [] }, /needs "content"/],
  [{ role: 'assistant', tool_calls: [{ name: 'x' }] }, /needs a "function"/],
  [user(7), /Content must be/],
  [null, /must be an object/],
])('%j is refused, by its position', (message, cause) => {
  expect(() => read(user('Hi'), message)).toThrow(new RegExp(`^Message 2: .*${cause.source}`));
});
