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
import { differsFromChatReading } from '../chat-reading';
import { findMessages, isListOfConversations } from '../find-messages';
import { toTranscript } from '../to-transcript';

const read = (record, path?) => toTranscript(findMessages(JSON.parse(JSON.stringify(record)), path));

const user = { role: 'user', content: 'Tide?' };
const text = (text) => ({ type: 'text', text });
const step = (text, calls = [], reasoning = []) => ({ text, reasoning, calls });
const call = (id, result?, argumentsText = '{"port":1}') => ({
  id,
  name: 'tide',
  argumentsText,
  ...(result && { result }),
});
const ok = (text) => ({ text, isError: false });
const failed = (text) => ({ text, isError: true });
const args = { port: 1 };

/** A row has a name, what follows the user's message, the steps that it makes, and a word from each warning. */
function readsAs(rows) {
  test.each(rows.map(([name, messages, steps, warned = []]) => [name, messages, steps, warned]))(
    '%s',
    (_name, messages, steps, warned) => {
      const { transcript, warnings = [] } = read([user, ...messages]);
      expect(transcript).toStrictEqual({ turns: [{ user: 'Tide?', steps }] });
      expect(warnings).toEqual(warned.map((word) => expect.stringContaining(word)));
    },
  );
}

describe('OpenAI Responses', () => {
  const says = (text) => ({
    type: 'message',
    role: 'assistant',
    status: 'completed',
    content: [{ type: 'output_text', text, annotations: [] }],
  });
  const asks = (call_id) => ({
    type: 'function_call',
    id: 'fc_1',
    call_id,
    name: 'tide',
    arguments: '{"port":1}',
  });
  const gives = (call_id, output) => ({ type: 'function_call_output', call_id, output });
  const thinks = (text) => ({ type: 'reasoning', id: 'rs_1', summary: [{ type: 'summary_text', text }] });

  readsAs([
    [
      'reasoning, a message and calls make one step',
      [
        thinks('Hm'),
        says('Looking.'),
        asks('a'),
        asks('b'),
        gives('b', 'Error: no'),
        gives('a', 'high'),
        thinks('So'),
        says('High.'),
      ],
      [
        step('Looking.', [call('a', ok('high')), call('b', failed('Error: no'))], [{ text: 'Hm' }]),
        step('High.', [], [{ text: 'So' }]),
      ],
    ],
    [
      'a message between a call and its result is not the reply',
      [says('One.'), asks('a'), says('Two.'), gives('a', 'high'), asks('b')],
      [step('One.\n\nTwo.', [call('a', ok('high'))]), step('', [call('b')])],
    ],
    ['messages alone stay apart', [says('One.'), says('Two.')], [step('One.'), step('Two.')]],
    [
      'calls that share an id are answered in order',
      [asks('0'), asks('0'), gives('0', '1'), gives('0', '2')],
      [step('', [call('0', ok('1')), call('0', ok('2'))])],
    ],
    [
      'a custom tool, with a result in parts',
      [
        { type: 'custom_tool_call', call_id: 'a', name: 'tide', input: 'at Dover' },
        {
          type: 'custom_tool_call_output',
          call_id: 'a',
          output: [
            { type: 'input_text', text: 'high' },
            { type: 'input_image', file_id: 'f' },
          ],
        },
      ],
      [step('', [call('a', ok('high\n[input_image omitted]'), 'at Dover')])],
      ['input_image'],
    ],
    [
      'the Agents SDK for JavaScript',
      [
        { type: 'reasoning', content: [{ type: 'input_text', text: 'Hm' }], providerData: { id: 'rs_1' } },
        {
          type: 'function_call',
          callId: 'a',
          name: 'tide',
          arguments: '{"port":1}',
          providerData: { id: 'fc_1' },
        },
        {
          type: 'function_call_result',
          callId: 'a',
          name: 'tide',
          status: 'completed',
          output: text('high'),
        },
      ],
      [step('', [call('a', ok('high'))], [{ text: 'Hm' }])],
    ],
    [
      'what cannot be kept is named',
      [
        {
          type: 'reasoning',
          summary: [],
          content: [{ type: 'reasoning_text', text: 'Hm' }],
          encrypted_content: 'x',
        },
        { type: 'web_search_call', id: 'ws_1' },
        { type: 'mcp_call', name: 'tide', arguments: '{}', output: 'high' },
        { type: 'item_reference', id: 'msg_1' },
        { type: 'a secret' },
        {
          role: 'assistant',
          content: [{ type: 'output_text', text: 'High.', annotations: [{ type: 'url_citation' }] }],
        },
      ],
      [step('High.', [], [{ text: 'Hm' }])],
      ['Encrypted', 'web_search_call', 'mcp_call', 'item_reference', 'type unknown', 'annotations'],
    ],
  ]);

  const whole = { system: 'S', turns: [{ user: 'Tide?', steps: [step('', [call('a')])] }] };
  const body = { instructions: 'S', input: 'Tide?', output: [asks('a')], reasoning: { effort: 'low' } };
  test.each([
    ['input as a string', body, undefined],
    ['input and output', { ...body, input: [user] }, undefined],
    ['input alone', { instructions: 'S', input: [user, asks('a')] }, undefined],
    ['instructions as items', { ...body, instructions: [{ role: 'developer', content: 'S' }] }, undefined],
    ['a path to it', { run: body }, 'run'],
  ])('a body with %s', (_name, record, path) => {
    expect(read(record, path)).toStrictEqual({ transcript: whole });
  });

  test('items with no role are one conversation, and bodies are many', () => {
    expect(isListOfConversations([asks('a'), gives('a', [text('high')])])).toBe(false);
    expect(isListOfConversations([body, body])).toBe(true);
    expect(read({ output: [asks('a')] }).transcript).toStrictEqual({
      turns: [{ user: '', steps: [step('', [call('a')])] }],
    });
  });

  test.each([
    [{ input: [user], previous_response_id: 'resp_1' }, undefined, 'stored at OpenAI'],
    [{ model: 'm', input: 'Tide?', output_text: 'High.' }, undefined, '"output_text"'],
    [{ instructions: 'S', input: [user] }, 'input', '"instructions"'],
  ])('%j, at the path %s, warns of what is missing', (record, path, word) => {
    expect(read(record, path)).toStrictEqual({
      transcript: { turns: [{ user: 'Tide?', steps: [] }] },
      warnings: [expect.stringContaining(word)],
    });
  });

  test.each([
    [{ input: 'Tide?', output: 'High.' }, /no list of messages/],
    [{ input: 'Tide?', log: [user] }, /--messages-path log$/],
    [{ run: body }, /--messages-path run$/],
    [[{ type: 'item_reference', id: 'x' }], /No message .*item_reference/],
    [[user, gives('a', 'high')], /^Message 2: .*answers no call/],
    [[asks('a'), { type: 'function_call_output', call_id: 'a' }], /^Message 2: "output"/],
  ])('%j is refused', (record, cause) => {
    expect(() => read(record)).toThrow(cause);
  });
});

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

describe('LangChain', () => {
  const parsed = (id) => ({ name: 'tide', args, id, type: 'tool_call' });
  const raw = (id) => ({ id, type: 'function', function: { name: 'tide', arguments: '{"port":1}' } });
  const conversation = [
    ['system', 'SystemMessage', { content: 'S' }],
    ['human', 'HumanMessage', { content: 'Tide?', additional_kwargs: {}, name: null }],
    ['ai', 'AIMessageChunk', { content: '', tool_calls: [parsed('a'), parsed('b')], invalid_tool_calls: [] }],
    ['tool', 'ToolMessage', { content: 'Errors: 0', tool_call_id: 'a', status: 'success', artifact: null }],
    ['tool', 'ToolMessage', { content: 'No', tool_call_id: 'b', status: 'error' }],
    ['ai', 'AIMessage', { content: ['High.'] }],
  ];

  test.each([
    ['model_dump', ([type, , fields]) => ({ ...fields, type })],
    ['messages_to_dict', ([type, , data]) => ({ type, data })],
    [
      'toJSON',
      ([, name, kwargs]) => ({
        lc: 1,
        type: 'constructor',
        id: ['langchain_core', 'messages', name],
        kwargs,
      }),
    ],
    ['roles', ([role, , fields]) => ({ ...fields, role })],
  ])('saved with %s', (_name, save) => {
    const steps = [step('', [call('a', ok('Errors: 0')), call('b', failed('No'))]), step('High.')];
    expect(isListOfConversations(conversation.map(save))).toBe(false);
    expect(read(conversation.map(save))).toStrictEqual({
      transcript: { system: 'S', turns: [{ user: 'Tide?', steps }] },
    });
  });

  const ai = (fields) => ({ type: 'ai', content: '', ...fields });
  const copies = {
    'additional_kwargs.tool_calls': { additional_kwargs: { tool_calls: [raw('a')], refusal: null } },
    tool_use: { content: [{ type: 'tool_use', id: 'a', name: 'tide', input: args }] },
    tool_call: { content_blocks: [parsed('a')] },
    function_call: { content: [{ type: 'function_call', id: 'fc_1', call_id: 'a', ...raw('a').function }] },
    tool_call_chunks: { tool_call_chunks: [{ id: 'a', name: 'tide', args: '{"port":1}', index: 0 }] },
  };
  readsAs(
    Object.entries(copies).flatMap(([name, fields]) => [
      [`a call in ${name} alone`, [ai({ ...fields, tool_calls: [] })], [step('', [call('a')])]],
      [`a call repeated in ${name}`, [ai({ ...fields, tool_calls: [parsed('a')] })], [step('', [call('a')])]],
    ]),
  );

  const legacy = { additional_kwargs: { function_call: raw('').function } };
  readsAs([
    ['a copy with no id', [ai({ ...legacy, tool_calls: [parsed('a')] })], [step('', [call('a')])]],
    [
      'a function message',
      [ai(legacy), { type: 'function', name: 'tide', content: 'high' }],
      [step('', [call('', ok('high'))])],
    ],
    [
      'the role assistant',
      [{ role: 'assistant', content: '', tool_calls: [parsed('a')] }],
      [step('', [call('a')])],
    ],
    [
      'invalid calls',
      [
        ai({
          invalid_tool_calls: [
            { id: 'a', name: 'tide', args: '{"po' },
            { id: 'b', name: null, args: '{' },
          ],
          additional_kwargs: { tool_calls: [raw('a')] },
        }),
      ],
      [step('', [call('a', undefined, '{"po'), { id: 'b', name: 'unknown', argumentsText: '{' }])],
      ['no "name"'],
    ],
    [
      'reasoning in each of its places',
      [
        ai({ additional_kwargs: { reasoning_content: 'One' } }),
        ai({
          additional_kwargs: { reasoning_content: 'Two' },
          content: [{ type: 'reasoning', reasoning: 'Two' }],
        }),
        ai({
          additional_kwargs: {
            reasoning: { id: 'rs_1', summary: [{ type: 'summary_text', text: 'Three' }] },
          },
        }),
        ai({ content: [{ type: 'reasoning', reasoning: 'Four', extras: { signature: 's' } }] }),
        ai({
          content: [{ type: 'thinking', thinking: 'Five', signature: 's' }],
          response_metadata: { model_provider: 'google_genai' },
        }),
      ],
      [
        { text: 'One' },
        { text: 'Two' },
        { text: 'Three' },
        { text: 'Four', signature: 's' },
        { text: 'Five' },
      ].map((reasoning) => step('', [], [reasoning])),
      ['signature'],
    ],
    [
      'a reply that was cut',
      [ai({ content: 'Hi', response_metadata: { finish_reason: 'length' } })],
      [{ ...step('Hi'), cutBy: 'length' }],
    ],
    [
      'what cannot be kept is named',
      [
        ai({ tool_calls: [parsed('a')], additional_kwargs: { tool_outputs: [{ type: 'web_search_call' }] } }),
        { type: 'tool', tool_call_id: 'a', content: 'Error: no', artifact: { rows: 1 } },
        { lc: 1, type: 'constructor', id: ['RemoveMessage'], kwargs: { id: '1' } },
      ],
      [step('', [call('a', failed('Error: no'))])],
      ['"tool_outputs"', '"artifact"', 'RemoveMessage'],
    ],
  ]);
});

describe('chat messages', () => {
  const reply = (fields) => [{ role: 'assistant', content: 'High.', ...fields }];
  const tool_calls = [{ id: 'a', function: { name: 'tide', arguments: '{"port":1}' } }];
  readsAs([
    [
      'unread calls are named',
      reply({ toolCalls: [{}], tool_uses: [{}] }),
      [step('High.')],
      ['"toolCalls"', '"tool_uses"'],
    ],
    [
      'parts of another kind are named',
      reply({ parts: [{ type: 'text', content: 'Low.' }] }),
      [step('High.')],
      ['"parts"'],
    ],
    [
      'a name that may be prose is not shown',
      reply({ 'secret text': 'x' }),
      [step('High.')],
      ['unusual name'],
    ],
    [
      'empty fields, copies and bookkeeping pass',
      reply({ toolInvocations: [], thought: 'High', message_id: 'm', metadata: { n: 1 } }),
      [step('High.')],
    ],
    [
      'chat calls win over other fields',
      reply({ tool_calls, function_call: { name: 'other' }, parts: [text('Low.')] }),
      [step('High.', [call('a')])],
      ['"function_call"', '"parts"'],
    ],
  ]);

  test.each([
    ['chat', reply({ tool_calls }), false],
    ['version 4 with text alone', reply({ parts: [{ type: 'step-start' }, text('High.')] }), false],
    [
      'version 4 with calls',
      reply({ toolInvocations: [{ toolCallId: 'a', toolName: 'tide', result: 4 }] }),
      true,
    ],
    ['LangChain', [{ type: 'ai', content: 'High.' }], true],
  ])('whether %s differs from its reading as chat', (_name, messages, differs) => {
    expect(differsFromChatReading({ messages }, read(messages).transcript)).toBe(differs);
  });
});
