import { args, call, failed, ok, read, readsAs, step, user } from '../../../../test/support/transcripts';
import { parseExactly } from '../exact-json';
import { findMessages } from '../find-messages';
import { toTranscript } from '../to-transcript';

const turnOf = (...steps) => ({ system: 'S', turns: [{ user: 'Tide?', steps }] });

describe('OpenTelemetry', () => {
  const from = (role, ...parts) => ({ role, parts });
  const words = (content) => ({ type: 'text', content });
  const asks = (id) => ({ type: 'tool_call', id, name: 'tide', arguments: args });
  const answers = (id, response) => ({ type: 'tool_call_response', id, response });
  readsAs([
    [
      'reasoning, calls and results',
      [
        from('assistant', { type: 'reasoning', content: 'Hm' }, asks('a'), asks('b')),
        from('tool', answers('b', { feet: 4 })),
        from('user', { type: 'tool_call_response', id: 'a', result: 'Error: closed' }),
        { ...from('assistant', words('High.')), finish_reason: 'length' },
      ],
      [
        step('', [call('a', failed('Error: closed')), call('b', ok('{"feet":4}'))], [{ text: 'Hm' }]),
        { ...step('High.'), cutBy: 'length' },
      ],
    ],
    ['a call alone is no UI message', [from('assistant', asks('a'))], [step('', [call('a')])]],
    [
      'a result with another id than its call',
      [from('assistant', asks('fc_1')), from('tool', answers('call_1', '4'))],
      [step('', [call('fc_1', ok('4'))])],
      ['by their order'],
    ],
    [
      'a tool that the provider ran',
      [
        from(
          'assistant',
          { type: 'server_tool_call', id: 'a', name: 'tide', server_tool_call: args },
          { type: 'server_tool_call_response', id: 'a', server_tool_call_response: { feet: 4 } },
          words('High.'),
        ),
      ],
      [step('', [call('a', ok('{"feet":4}'))]), step('High.')],
    ],
    [
      'files, and an empty message',
      [
        from(
          'assistant',
          { type: 'blob', modality: 'image', content: 'AAAA' },
          { type: 'file', file_id: 'f' },
        ),
        from('assistant'),
      ],
      [step('[image omitted]\n[file omitted]')],
      ['image', 'file'],
    ],
  ]);

  test('a result with no call is refused', () => {
    expect(() => read([user, from('tool', answers('a', '4'))])).toThrow(/answers no call/);
  });
});

describe('Gemini', () => {
  const model = (...parts) => ({ role: 'model', parts });
  const asks = (port) => ({ functionCall: { name: 'tide', args: { port } } });
  const answers = (response, id?) => ({ functionResponse: { name: 'tide', id, response } });
  const nulls = {
    text: null,
    thought: null,
    inline_data: null,
    function_call: null,
    function_response: null,
  };
  readsAs([
    [
      'parallel calls of one name, with no ids, in two chunks',
      [
        model({ text: 'Hm', thought: true }, { ...asks(1), thoughtSignature: 'x' }),
        model(asks(2)),
        { role: 'user', parts: [answers({ feet: 4 }), answers({ error: 'closed' }, 'made-up')] },
      ],
      [
        step(
          '',
          [call('', ok('{"feet":4}')), call('', failed('{"error":"closed"}'), '{"port":2}')],
          [{ text: 'Hm' }],
        ),
      ],
      ['signatures'],
    ],
    [
      "the Python SDK's dump",
      [
        model({ ...nulls, function_call: { id: null, name: 'tide', args: { port_id: null } } }),
        {
          role: 'tool',
          parts: [{ ...nulls, function_response: { name: 'tide', response: { error: null } } }],
        },
        model({ ...nulls, text: 'High.' }, { ...nulls, inline_data: { mime_type: 'image/png', data: 'AA' } }),
      ],
      [step('', [call('', ok('{"error":null}'), '{"port_id":null}')]), step('High.\n[image omitted]')],
      ['image'],
    ],
    ['a field beside the text', [model({ text: 'High.', remarks: 'x' })], [step('High.')], ['"remarks"']],
    [
      'code that the provider ran',
      [
        model(
          { executableCode: { code: '1/0' } },
          { codeExecutionResult: { outcome: 'OUTCOME_FAILED', output: 'no' } },
        ),
      ],
      [step('', [{ ...call('', failed('no'), '{"code":"1/0"}'), name: 'code_execution' }])],
    ],
  ]);

  const asked = { parts: [{ text: 'Tide?' }] };
  const request = { systemInstruction: { parts: [{ text: 'S' }] }, contents: [asked] };
  const responseOf = (text) => ({ candidates: [{ content: model({ text }), finishReason: 'STOP' }] });
  const response = responseOf('High.');
  const sdkRequest = { model: 'gemini-x', contents: 'Tide?', config: { system_instruction: 'S' } };
  test.each([
    ['a pair', { request, response }],
    ['one object', { ...request, ...response }],
    ['a history', { ...request, contents: [asked, model('High.')] }],
    ['a stream', { request, response: [responseOf('Hi'), responseOf('gh.')] }],
    ["the SDK's arguments", { ...sdkRequest, response }],
  ])('request and response: %s', (_name, record) => {
    expect(read(record)).toStrictEqual({ transcript: turnOf(step('High.')) });
  });

  test('the calls that the SDK made by itself are read', () => {
    const history = [asked, model(asks(1)), { role: 'user', parts: [answers({})] }];
    const record = {
      request: sdkRequest,
      response: { ...response, automatic_function_calling_history: history },
    };
    expect(read(record)).toStrictEqual({ transcript: turnOf(step('', [call('', ok('{}'))]), step('High.')) });
  });
});

describe('Bedrock Converse', () => {
  const asks = (toolUseId) => ({ toolUse: { toolUseId, name: 'tide', input: args } });
  const answers = (toolUseId, content, status?) => ({ toolResult: { toolUseId, content, status } });
  const cachePoint = { cachePoint: { type: 'default' } };
  readsAs([
    [
      'reasoning, calls and results',
      [
        {
          role: 'assistant',
          content: [
            { reasoningContent: { reasoningText: { text: 'Hm', signature: 's' } } },
            asks('a'),
            asks('b'),
          ],
        },
        {
          role: 'user',
          content: [
            answers('b', [{ text: 'closed' }], 'error'),
            answers('a', [{ text: 'Errors: 0' }, { json: { feet: 4 } }, { image: { format: 'png' } }]),
            cachePoint,
          ],
        },
      ],
      [
        step(
          '',
          [call('a', ok('Errors: 0\n{"feet":4}\n[image omitted]')), call('b', failed('closed'))],
          [{ text: 'Hm', signature: 's' }],
        ),
      ],
      ['image'],
    ],
  ]);

  const request = {
    system: [{ text: 'S' }, cachePoint],
    messages: [{ role: 'user', content: [{ text: 'Tide?' }] }],
  };
  const response = {
    output: { message: { role: 'assistant', content: [{ text: 'High.' }] } },
    stopReason: 'max_tokens',
  };
  test.each([
    ['a pair', { request, response }],
    ['one object', { ...request, ...response }],
    ['an invocation log', { input: { inputBodyJson: request }, output: { outputBodyJson: response } }],
    ['a batch', { modelInput: request, modelOutput: response }],
  ])('request and response: %s', (_name, record) => {
    expect(read(record)).toStrictEqual({ transcript: turnOf({ ...step('High.'), cutBy: 'length' }) });
  });
});

test.each([
  '[{"role":"assistant","parts":[{"type":"tool_call","name":"t","arguments":N},{"type":"tool_call_response","response":N}]}]',
  '[{"role":"model","parts":[{"functionCall":{"name":"t","args":N}}]},{"parts":[{"functionResponse":{"name":"t","response":N}}]}]',
  '[{"role":"assistant","content":[{"toolUse":{"name":"t","input":N}}]},{"role":"user","content":[{"toolResult":{"content":[{"json":N}]}}]}]',
])('long numbers stay exact (%#)', (json) => {
  const long = '{"n":12345678901234567891}';
  const { transcript } = toTranscript(findMessages(parseExactly(json.replaceAll('N', long))));
  expect(transcript.turns[0]?.steps[0]?.calls).toEqual([
    { id: '', name: 't', argumentsText: long, result: ok(long) },
  ]);
});
