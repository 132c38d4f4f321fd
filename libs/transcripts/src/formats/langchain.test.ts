import { args, call, failed, ok, read, readsAs, step } from '../../../../test/support/transcripts';
import { isListOfConversations } from '../find-messages';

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
