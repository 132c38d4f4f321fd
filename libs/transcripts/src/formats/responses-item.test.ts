import { call, failed, ok, read, readsAs, step, text, user } from '../../../../test/support/transcripts';
import { isListOfConversations } from '../find-messages';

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
