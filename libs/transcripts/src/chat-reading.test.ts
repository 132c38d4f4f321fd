import { call, read, readsAs, step, text } from '../../../test/support/transcripts';
import { differsFromChatReading } from './chat-reading';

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
