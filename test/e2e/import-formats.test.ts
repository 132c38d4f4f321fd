import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fromTranscript, importConversations } from '@threadlog/history/transfer';
import { useStack } from '../support/stack';
import { jsonLines, read } from '../support/transcripts';

const stack = useStack({ config: { tools: { refund: {} } } });

async function importText(text, ...flags) {
  const file = join(stack.dir, `${randomUUID()}.jsonl`);
  writeFileSync(file, text);
  const { code, stdout, stderr } = await stack.cli(['import', '--json', file, ...flags]);
  return { code, stderr, ...JSON.parse(stdout) };
}

const runImport = (...records) => importText(records.map((record) => JSON.stringify(record)).join('\n'));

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

describe('a request with its response', () => {
  const responsesCall = [
    { type: 'function_call', call_id: 'a', name: 'refund', arguments: '{"order":1}' },
    { type: 'function_call_output', call_id: 'a', output: 'paid' },
  ];
  const chatCall = [
    { role: 'assistant', tool_calls: [{ id: 'a', function: { name: 'refund', arguments: '{"order":1}' } }] },
    { role: 'tool', tool_call_id: 'a', content: 'paid' },
  ];
  const anthropicCall = [
    { role: 'assistant', content: [{ type: 'tool_use', id: 'a', name: 'refund', input: args }] },
    user([{ type: 'tool_result', tool_use_id: 'a', content: 'paid' }]),
  ];
  const pair = (content) => ({
    request: { input: [user(content)] },
    response: { output: [...responsesCall, { type: 'message', ...reply }] },
  });

  test('arrives whole, and once', async () => {
    const completion = { choices: [{ message: reply, finish_reason: 'stop' }] };
    const records = [
      pair('Responses pair'),
      { request: { messages: [user('Chat pair'), ...chatCall] }, response: completion },
      { request: { messages: [user('Anthropic pair'), ...anthropicCall] }, response: reply },
      {
        custom_id: '1',
        body: { messages: [user('Batch'), ...chatCall] },
        response: { status_code: 200, body: completion },
      },
    ];
    const imported = await runImport(...records);

    expect(imported).toMatchObject({ code: 0, turns: 4, tool_calls: 4 });
    expect(imported.stderr).not.toContain('warning');
    expect(await Promise.all(imported.conversations.map(outline))).toEqual(records.map(() => WITH_CALL));
    expect(await runImport(...records)).toMatchObject({ code: 0, conversations: [], skipped: 4 });
  });

  test('says what a path to one half leaves out, and stays erased if that half was', async () => {
    const half = await importText(JSON.stringify(pair('Half')), '--messages-path', 'request');
    expect(half.stderr).toMatch(/"response" is not read.*Leave out --messages-path/);

    await stack.ok('DELETE', `/api/conversations/${half.conversations[0]}`);
    expect(await runImport(pair('Half'))).toMatchObject({ code: 0, conversations: [], skipped: 1 });
  });
});

describe('a number that JavaScript would round', () => {
  const VALUE = '{"order":9007199254740993,"ids":[-12345678901234567891],"rate":0.12345678901234567891}';
  const record = (content) => `[
    {"role": "user", "content": "${content}"},
    {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "refund", "input": ${VALUE}}]},
    {"role": "tool", "tool_call_id": "a", "content": ${VALUE}}]`;

  test('keeps every digit in structured input and output', async () => {
    const { conversations, stderr } = await importText(record('Exact'));
    const { data: step } = await stack.eventOf(conversations[0], 'StepCompleted');
    const { data: result } = await stack.eventOf(conversations[0], 'ActionExecuted');
    expect([step.calls[0].arguments_text, result.output]).toEqual([VALUE, VALUE]);
    expect(stderr).not.toContain('warning');
  });

  test('tells two conversations apart, though they differ only in its last digit', async () => {
    const both = `[${record('Near')}, ${record('Near').replaceAll('740993', '740992')}]`;
    expect(await importText(both)).toMatchObject({ turns: 2, skipped: 0 });
    expect(await importText(both)).toMatchObject({ turns: 0, skipped: 2 });
  });

  test('does not bring in again what was imported with it rounded', async () => {
    const source = JSON.parse(record('Rounded'));
    const rounded = fromTranscript({ ...read(source), source }, 'admin', 'here');
    await importConversations(stack.log, [rounded], ({ problem }) => {
      throw new Error(problem);
    });
    expect(await importText(record('Rounded'))).toMatchObject({ conversations: [], skipped: 1 });
  });
});

test('the calls of OpenTelemetry, Gemini and Converse arrive in history, once', async () => {
  const asked = { role: 'user', parts: [{ type: 'text', content: 'Spans' }] };
  const call = {
    role: 'assistant',
    parts: [{ type: 'tool_call', id: 'a', name: 'refund', arguments: args }],
  };
  const result = { role: 'tool', parts: [{ type: 'tool_call_response', id: 'a', response: { paid: 1 } }] };
  const span = (input, output) => ({
    attributes: { 'gen_ai.input.messages': JSON.stringify(input), 'gen_ai.output.messages': [output] },
  });
  const records = [
    {
      contents: [
        { role: 'user', parts: [{ text: 'Gemini' }] },
        { role: 'model', parts: [{ functionCall: { name: 'refund', args } }] },
        { role: 'user', parts: [{ functionResponse: { name: 'refund', response: { paid: 1 } } }] },
        { role: 'model', parts: [{ text: 'Done.' }] },
      ],
    },
    [
      user([{ text: 'Converse' }]),
      { role: 'assistant', content: [{ toolUse: { toolUseId: 'a', name: 'refund', input: args } }] },
      user([{ toolResult: { toolUseId: 'a', content: [{ json: { paid: 1 } }] } }]),
      { role: 'assistant', content: [{ text: 'Done.' }] },
    ],
    span([asked], call),
    span([asked, call, result], { role: 'assistant', parts: [{ type: 'text', content: 'Done.' }] }),
  ];
  const imported = await runImport(...records);

  expect(imported).toMatchObject({
    code: 0,
    stderr: expect.not.stringContaining('warning'),
    turns: 3,
    tool_calls: 3,
  });
  const outlines = await Promise.all(imported.conversations.map(outline));
  expect(outlines).toEqual(Array(3).fill([['Completed', 'Done.', [['refund', '{"paid":1}']]]]));
  expect(await runImport(...records)).toMatchObject({ conversations: [], skipped: 3 });
});

test('of two files, the unknown one stores nothing, and the faults of the other are counted', async () => {
  const unknown = join(stack.dir, 'orders.jsonl');
  writeFileSync(unknown, jsonLines([[user('Stray'), reply], ...Array(500).fill({ order: 1 })]));
  const orphans = Array(200).fill([user('Orphan'), { role: 'tool', content: 'paid' }]);
  const imported = await importText(jsonLines([...orphans, [user('Good'), reply]]), unknown);

  expect(imported).toMatchObject({ code: 1, turns: 1 });
  const lines = imported.stderr.split('\n').filter((line) => line !== '' && !line.includes('kB/s'));
  expect(lines.slice(10)).toEqual([
    expect.stringMatching(/orders.jsonl:2: .*unknown kind.*500 records/),
    expect.stringContaining('no list of messages'),
    expect.stringContaining('Kinds that are read'),
    expect.stringMatching(/^190 more problems, from .*:11 on: A tool result answers no call/),
  ]);
  expect(await runImport([user('Stray'), reply])).toMatchObject({ turns: 1, skipped: 0 });
});
