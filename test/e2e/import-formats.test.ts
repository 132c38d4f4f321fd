import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fromTranscript, importConversations } from '@threadlog/transfer';
import { useStack } from '../support/stack';

const stack = useStack({ config: { tools: { refund: {} } } });

async function runImport(...records) {
  const file = join(stack.dir, `${randomUUID()}.jsonl`);
  writeFileSync(file, records.map((record) => JSON.stringify(record)).join('\n'));
  const { code, stdout, stderr } = await stack.cli(['import', '--json', file]);
  return { code, stderr, ...JSON.parse(stdout) };
}

async function outline(id) {
  const { turns } = await stack.history(id);
  return turns.map(({ state, response, tool_calls }) => [
    state,
    response,
    tool_calls.map((call) => [call.name, call.result_preview]),
  ]);
}

const args = { order: 1 };
const named = { toolCallId: 'a', toolName: 'refund' };
const user = (content) => ({ role: 'user', content });
const reply = { role: 'assistant', content: 'Done.' };
const version4 = (content) => [
  user(content),
  { ...reply, toolInvocations: [{ ...named, state: 'result', args, result: 'paid' }] },
];
const WITH_CALL = [['Completed', 'Done.', [['refund', 'paid']]]];

test('the calls of each format arrive in history, once', async () => {
  const records = [
    {
      input: [
        user('Responses'),
        { type: 'function_call', call_id: 'a', name: 'refund', arguments: '{"order":1}' },
        { type: 'function_call_output', call_id: 'a', output: 'paid' },
      ],
      output: [{ type: 'web_search_call' }, { type: 'message', ...reply }],
    },
    [
      { role: 'user', parts: [{ type: 'text', text: 'UI' }] },
      {
        role: 'assistant',
        parts: [
          { type: 'tool-refund', toolCallId: 'a', state: 'output-available', input: args, output: 'paid' },
          { type: 'text', text: 'Done.' },
        ],
      },
    ],
    version4('Version 4'),
    [
      user('Model'),
      { role: 'assistant', content: [{ type: 'tool-call', ...named, input: args }] },
      { role: 'tool', content: [{ type: 'tool-result', ...named, output: { type: 'text', value: 'paid' } }] },
      reply,
    ],
    [
      { type: 'human', content: 'LangChain' },
      { type: 'ai', content: '', tool_calls: [{ id: 'a', name: 'refund', args }] },
      { type: 'tool', tool_call_id: 'a', content: 'paid' },
      { type: 'ai', content: 'Done.' },
    ],
  ];
  const imported = await runImport(...records);

  expect(imported).toMatchObject({ code: 0, turns: 5, tool_calls: 5 });
  expect(imported.stderr).toContain(':1: warning: Message 4: An item of type web_search_call');
  expect(await Promise.all(imported.conversations.map(outline))).toEqual(records.map(() => WITH_CALL));
  expect(stack.world.toolRuns).toEqual([]);
  expect(await runImport(...records)).toMatchObject({ code: 0, conversations: [], skipped: 5 });
});

test('a file once imported without its calls comes in anew, unless it lost nothing or was erased', async () => {
  const withCalls = version4('Again');
  const textOnly = [user('Again'), { ...reply, parts: [{ type: 'text', text: 'Done.' }] }];
  const transcript = { turns: [{ user: 'Again', steps: [{ text: 'Done.', reasoning: [], calls: [] }] }] };
  const earlier = [withCalls, textOnly, version4('Erased')].map((source) =>
    fromTranscript({ transcript, source }, 'admin', 'here'),
  );
  await importConversations(stack.log, earlier, ({ problem }) => {
    throw new Error(problem);
  });

  await stack.ok('DELETE', `/api/conversations/${earlier[2].id}`);

  const imported = await runImport(withCalls, textOnly, version4('Erased'));

  expect(imported).toMatchObject({ code: 0, tool_calls: 1, skipped: 2 });
  expect(await outline(imported.conversations[0])).toEqual(WITH_CALL);
  expect(await stack.events(earlier[0].id)).toHaveLength(earlier[0].drafts.length);
});
