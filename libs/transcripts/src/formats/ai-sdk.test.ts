import {
  convertToModelMessages,
  jsonSchema,
  readUIMessageStream,
  simulateReadableStream,
  stepCountIs,
  streamText,
  tool,
} from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import {
  args,
  call,
  failed,
  ok,
  read,
  readsAs,
  step,
  text,
  user,
} from '../../../../test/support/transcripts';

describe('a run of the AI SDK itself', () => {
  const streamed = (type, delta, providerMetadata?) => [
    { type: `${type}-start`, id: '1' },
    { type: `${type}-delta`, id: '1', delta },
    { type: `${type}-end`, id: '1', providerMetadata },
  ];
  const asks = (toolCallId, input) => ({ type: 'tool-call', toolCallId, toolName: 'tide', input });
  const finish = (unified) => ({
    type: 'finish',
    finishReason: { unified },
    usage: { inputTokens: {}, outputTokens: {} },
  });

  async function run() {
    const replies = [
      [
        ...streamed('reasoning', 'Hm', { anthropic: { signature: 's' } }),
        ...streamed('text', 'Looking.'),
        asks('a', '{"port":1}'),
        asks('b', '{"port":2}'),
        finish('tool-calls'),
      ],
      [...streamed('text', 'High.'), finish('stop')],
    ];
    const execute = async ({ port }) => {
      if (port === 2) throw new Error('No port');
      return { metres: 4 };
    };
    const result = streamText({
      model: new MockLanguageModelV3({
        doStream: async () => ({ stream: simulateReadableStream({ chunks: replies.shift() }) }),
      }),
      prompt: 'Tide?',
      tools: { tide: tool({ inputSchema: jsonSchema({ type: 'object' }), execute }) },
      stopWhen: stepCountIs(2),
    });
    let ui;
    const stream = result.toUIMessageStream({ onError: (error) => error.message });
    for await (const message of readUIMessageStream({ stream })) ui = message;
    return { ui, response: await result.response };
  }

  test.each([
    ['UI messages', ({ ui }) => [ui]],
    ['converted UI messages', ({ ui }) => convertToModelMessages([ui])],
    ['response messages', ({ response }) => response.messages],
  ])('saved as %s', async (_name, saved) => {
    const calls = [call('a', ok('{"metres":4}')), call('b', failed('No port'), '{"port":2}')];
    const steps = [step('Looking.', calls, [{ text: 'Hm', signature: 's' }]), step('High.')];
    expect(read([user, ...(await saved(await run()))])).toStrictEqual({
      transcript: { turns: [{ user: 'Tide?', steps }] },
    });
  });
});

describe('AI SDK UI messages', () => {
  const ui = (...parts) => [{ id: 'm', role: 'assistant', parts }];
  const part = (toolCallId, state, fields = {}) => ({
    type: 'tool-tide',
    toolCallId,
    state,
    input: args,
    ...fields,
  });

  readsAs([
    [
      'every state',
      ui(
        part('a', 'output-available', { output: 'Errors: 0' }),
        part('b', 'output-available', { type: 'dynamic-tool', toolName: 'tide', output: [] }),
        part('c', 'output-error', { input: undefined, rawInput: '{"po', errorText: 'Bad' }),
        part('d', 'output-denied', { approval: { id: 'p', approved: false, reason: 'No' } }),
        part('e', 'input-streaming', { input: undefined }),
        part('f', 'input-available'),
        part('g', 'approval-requested', { approval: { id: 'p' } }),
        part('h', 'approval-responded', { approval: { id: 'p', approved: true } }),
        part('i', 'output-available', { output: 1, preliminary: true }),
        part('j', 'paused'),
      ),
      [
        step('', [
          call('a', ok('Errors: 0')),
          call('b', ok('[]')),
          call('c', failed('Bad'), '{"po'),
          call('d', failed('The call was denied: No')),
          call('e', undefined, '{}'),
          ...['f', 'g', 'h'].map((id) => call(id)),
          call('i', ok('1')),
          call('j'),
        ]),
      ],
      ['approval', 'preliminary', 'paused'],
    ],
    [
      'step-start, or text after a call, starts a step',
      ui(
        part('a', 'input-available'),
        text(''),
        part('b', 'input-available'),
        { type: 'step-start' },
        part('c', 'input-available'),
        text('High.'),
      ),
      [step('', [call('a'), call('b')]), step('', [call('c')]), step('High.')],
    ],
    [
      'sources and data leave no text, and files a marker',
      ui(
        text('See'),
        { type: 'source-url', url: 'u' },
        { type: 'data-chart', data: 1 },
        { type: 'file', url: 'u' },
        { type: 'novel' },
      ),
      [step('See\n[file omitted]\n[novel omitted]')],
      ['source-url', 'data-chart', 'file', 'novel'],
    ],
    [
      'redacted and encrypted reasoning',
      ui(
        { type: 'reasoning', text: '', providerMetadata: { anthropic: { redactedData: 'x' } } },
        { type: 'reasoning', text: '', providerMetadata: { openai: { reasoningEncryptedContent: 'y' } } },
      ),
      [step('', [], [{ text: '', redacted: 'x' }])],
      ['Encrypted'],
    ],
    ['a reply stopped at once', ui(), [step('')]],
  ]);

  const invocation = (toolCallId, step, result?) => ({
    state: result ? 'result' : 'call',
    step,
    toolCallId,
    toolName: 'tide',
    args,
    result,
  });
  const invoked = (...fields) => ({ type: 'tool-invocation', toolInvocation: invocation(...fields) });
  const v4 = (content, fields) => [{ id: 'm', role: 'assistant', content, ...fields }];
  const details = [
    { ...text('Hm'), signature: 's' },
    { type: 'redacted', data: 'x' },
  ];

  readsAs([
    [
      'version 4: fields that copy the parts add nothing',
      v4('Looking.High.', {
        reasoning: 'Hm',
        toolInvocations: [invocation('a', 0, 'high'), invocation('b', 1, 'low')],
        parts: [
          { type: 'reasoning', reasoning: 'Hm', details },
          text('Looking.'),
          invoked('a', 0, 'high'),
          invoked('b', 1, 'low'),
          text('High.'),
        ],
      }),
      [
        step(
          'Looking.',
          [call('a', ok('high'))],
          [
            { text: 'Hm', signature: 's' },
            { text: '', redacted: 'x' },
          ],
        ),
        step('', [call('b', ok('low'))]),
        step('High.'),
      ],
    ],
    [
      'version 4: content follows calls that have results',
      v4('High.', {
        toolInvocations: [
          invocation('c', 1, '3'),
          invocation('a', 0, '1'),
          invocation('b', undefined, { n: 2 }),
        ],
      }),
      [
        step('', [call('a', ok('1')), call('b', ok('{"n":2}'))]),
        step('', [call('c', ok('3'))]),
        step('High.'),
      ],
    ],
    [
      'version 4: content precedes calls that have none',
      v4('Looking.', { reasoning: 'Hm', toolInvocations: [invocation('a', 0)] }),
      [step('Looking.', [call('a')], [{ text: 'Hm' }])],
    ],
    [
      'version 4: a call or result that the parts lack',
      v4('High.', {
        parts: [invoked('a', 0), text('High.')],
        toolInvocations: [invocation('a', 0, '1'), invocation('b', 0, '2')],
      }),
      [step('', [call('a', ok('1')), call('b', ok('2'))]), step('High.')],
    ],
    [
      'version 4: what cannot be kept is named',
      [
        { role: 'data', content: '', data: { n: 1 } },
        ...v4('Low.', { parts: [text('High.')], annotations: [1] }),
      ],
      [step('High.')],
      ['role data', '"content" differs', '"annotations"'],
    ],
  ]);

  test("a system prompt, and a user's files", () => {
    const { transcript, warnings } = read([
      { role: 'system', parts: [text('S')] },
      { role: 'user', parts: [{ type: 'file', url: 'u' }, text('One')] },
      { role: 'user', content: 'Two', experimental_attachments: [{ contentType: 'image/png', url: 'u' }] },
    ]);
    expect(transcript).toStrictEqual({
      system: 'S',
      turns: [
        { user: '[file omitted]\nOne', steps: [] },
        { user: 'Two\n[image omitted]', steps: [] },
      ],
    });
    expect(warnings).toEqual([
      expect.stringMatching(/^Message 2: .*file/),
      expect.stringMatching(/^Message 3: .*image/),
    ]);
  });

  test.each([
    [ui(part('a', undefined)), /"state"/],
    [ui({ type: 'tool-invocation' }), /"toolInvocation"/],
    [v4('', { toolInvocations: '[{}]' }), /"toolInvocations" must be a list/],
  ])('%j is refused', (record, cause) => {
    expect(() => read(record)).toThrow(cause);
  });
});

describe('AI SDK model messages', () => {
  const assistant = (...content) => ({ role: 'assistant', content });
  const tools = (...content) => ({ role: 'tool', content });
  const asks = (toolCallId, fields = { input: args }) => ({
    type: 'tool-call',
    toolCallId,
    toolName: 'tide',
    ...fields,
  });
  const gives = (toolCallId, fields) => ({ type: 'tool-result', toolCallId, toolName: 'tide', ...fields });
  const picture = [text('See'), { type: 'image', data: 'AA==' }];

  readsAs(
    [
      [{ output: { type: 'text', value: 'Errors: 0' } }, ok('Errors: 0')],
      [{ output: { type: 'json', value: null } }, ok('null')],
      [{ output: { type: 'error-text', value: 'No' } }, failed('No')],
      [{ output: { type: 'error-json', value: { code: 1 } } }, failed('{"code":1}')],
      [{ output: { type: 'execution-denied' } }, failed('The call was denied.')],
      [{ output: { type: 'content', value: picture } }, ok('See\n[image omitted]'), ['image']],
      [{ output: { type: 'text', metres: 4 } }, ok('{"type":"text","metres":4}')],
      [{ result: { metres: 4 } }, ok('{"metres":4}')],
      [{ result: 'No', isError: true }, failed('No')],
      [{ result: picture, experimental_content: picture }, ok('See\n[image omitted]'), ['image']],
      [{ result: 4, experimental_content: picture }, ok('4'), ['experimental_content']],
    ].map(([fields, result, warned]) => [
      JSON.stringify(fields),
      [assistant(asks('a')), tools(gives('a', fields))],
      [step('', [call('a', result)])],
      warned,
    ]),
  );

  readsAs([
    [
      'version 4, with two results in one message',
      [
        assistant(
          { type: 'reasoning', text: 'Hm', signature: 's' },
          { type: 'redacted-reasoning', data: 'x' },
          asks('a', { args }),
          asks('b', { args }),
          text('Looking.'),
        ),
        tools(gives('b', { result: '2' }), gives('a', { result: '1' })),
      ],
      [
        step(
          'Looking.',
          [call('a', ok('1')), call('b', ok('2'))],
          [
            { text: 'Hm', signature: 's' },
            { text: '', redacted: 'x' },
          ],
        ),
      ],
    ],
    [
      'a tool that the provider ran',
      [assistant(asks('a'), gives('a', { output: { type: 'json', value: 4 } }), text('High.'))],
      [step('', [call('a', ok('4'))]), step('High.')],
    ],
    [
      'an approval',
      [
        assistant(asks('a'), { type: 'tool-approval-request', approvalId: 'p', toolCallId: 'a' }),
        tools({ type: 'tool-approval-response', approvalId: 'p', approved: true }),
        tools(gives('a', { output: { type: 'text', value: 'high' } })),
      ],
      [step('', [call('a', ok('high'))])],
      ['tool-approval-request', 'tool-approval-response'],
    ],
  ]);
});
