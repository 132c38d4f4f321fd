import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { positionOf, START } from '@threadlog/log';
import { readTranscripts } from '@threadlog/transcripts';
import { fromTranscript, importConversations } from '@threadlog/history/transfer';
import { useStack } from '../support/stack';
import { V1Storage } from '../support/v1-database';
import { call } from '../support/world';

const stack = useStack({ config: { tools: { refund: {} } } });

const user = (content) => ({ role: 'user', content });
const reply = (content) => ({ role: 'assistant', content });
const asks = (...calls) => ({
  role: 'assistant',
  content: null,
  tool_calls: calls.map(([id, args]) => ({
    id,
    type: 'function',
    function: { name: 'refund', arguments: args },
  })),
});
const result = (tool_call_id, content) => ({ role: 'tool', tool_call_id, content });
const chat = () => [
  { role: 'system', content: 'Be brief.' },
  user(`Refund both ${randomUUID()}`),
  asks(['0', '{"order": 1}'], ['0', '{"order": 2}']),
  result('0', 'first'),
  result('0', 'Error: second'),
  reply('One worked.'),
  user('Try again'),
  asks(['0', '{"order']),
];

function save(...lines) {
  const file = join(stack.dir, `${randomUUID()}.jsonl`);
  writeFileSync(
    file,
    lines.map((line) => (typeof line === 'string' ? line : JSON.stringify(line))).join('\n'),
  );
  return file;
}

async function runImport(...args) {
  const { code, stdout, stderr } = await stack.cli(['import', '--json', ...args]);
  return { code, stderr, ...JSON.parse(stdout) };
}

async function records(file) {
  const all = [];
  for await (const record of readTranscripts(file)) all.push(record);
  return all;
}

const outline = ({ turns }) =>
  turns.map(({ state, response, tool_calls }) => [
    state,
    response,
    tool_calls.map((c) => c.error ?? c.result_preview),
  ]);
const CHAT_OUTLINE = [
  ['Completed', 'One worked.', ['first', 'Error: second']],
  ['Interrupted', null, ['No result was recorded for this call.']],
];

describe('transcripts', () => {
  test('good records go in once, bad ones are named, no tool runs, and the conversation goes on', async () => {
    const [first, second] = [chat(), chat()];
    const file = save({ messages: first }, '{"messages": [', second, { messages: first, id: 7 });
    const imported = await runImport(file, 'missing.json');

    expect(imported).toMatchObject({ code: 1, turns: 4, tool_calls: 6, skipped: 1 });
    expect(imported.stderr).toContain(`${file}:2: The record is not valid JSON`);
    expect(imported.stderr).toContain('Cannot read missing.json');
    const [thread, other] = imported.conversations;
    expect((await stack.rows(other))[0].content).toBe(second[1].content);
    expect(outline(await stack.history(thread))).toEqual(CHAT_OUTLINE);

    const { prompt, turn } = await stack.play(['Still here.'], { thread });
    expect(turn.response).toBe('Still here.');
    expect(
      stack.world
        .requestsFor(prompt)[0]
        .messages.map(({ role }) => role)
        .join(' '),
    ).toBe('user assistant tool tool assistant user assistant tool user');
    expect(stack.world.toolRuns).toEqual([]);

    const after = positionOf(await stack.log.head(other));
    const draft = { type: 'ConversationErased', data: {} };
    await stack.log.append({ conversationId: other, userId: 'admin', after, draft, source: 'cli' });
    const { end: lastSequence } = await stack.log.info();
    const reordered = first.map((message) => Object.fromEntries(Object.entries(message).reverse()));
    expect(await runImport(save(reordered, second))).toMatchObject({
      code: 0,
      conversations: [],
      skipped: 2,
    });
    expect((await stack.log.info()).end).toBe(lastSequence);
  });

  test('the owner and the system prompt are part of the id', async () => {
    const messages = [user(randomUUID())];
    const [plain, prompted] = await records(save({ messages }, { messages, system: 'Be brief.' }));
    const ids = [fromTranscript(plain, 'ada'), fromTranscript(plain, 'bob'), fromTranscript(prompted, 'ada')];
    expect(new Set(ids.map(({ id }) => id)).size).toBe(3);
  });

  async function crashed(count) {
    const [record] = await records(save(chat()));
    const incoming = fromTranscript(record, 'admin', 'here');
    let after = START;
    for (const draft of incoming.drafts.slice(0, count)) {
      const append = { conversationId: incoming.id, userId: 'admin', after, draft, source: 'import' };
      after = positionOf(await stack.log.append(append));
    }
    return incoming;
  }
  const refuse = ({ problem }) => {
    throw new Error(problem);
  };

  test('two racing runs complete what a crash left at any event, and add nothing twice', async () => {
    const { drafts } = await crashed(0);
    const all = await Promise.all(drafts.map((_, count) => crashed(count)));
    const runs = await Promise.all([1, 2].map(() => importConversations(stack.log, all, refuse)));

    expect(runs.flatMap(({ conversations }) => conversations).sort()).toEqual(all.map(({ id }) => id).sort());
    for (const { id } of all) {
      expect((await stack.events(id)).map(({ type }) => type)).toEqual(drafts.map(({ type }) => type));
      expect(outline(await stack.history(id))).toEqual(CHAT_OUTLINE);
    }
  });

  test('a half-imported conversation that was continued is still completed', async () => {
    const { drafts } = await crashed(0);
    const incoming = await crashed(drafts.findIndex(({ type }) => type === 'ThreadCompleted') + 1);
    await stack.play(['Meanwhile.'], { thread: incoming.id });
    await importConversations(stack.log, [incoming], refuse);
    expect(outline(await stack.history(incoming.id))).toEqual(
      CHAT_OUTLINE.toSpliced(1, 0, ['Completed', 'Meanwhile.', []]),
    );
  });

  test.each(['openai', 'anthropic'])('export as %s, then import, keeps everything', async (format) => {
    const uses = (id, input) => ({ type: 'tool_use', id, name: 'read', input });
    const gives = (tool_use_id, content, is_error) => ({
      type: 'tool_result',
      tool_use_id,
      content,
      is_error,
    });
    const file = save({
      system: `Be brief. ${format}`,
      messages: [
        reply('How can I help?'),
        user('Read \u001b[2J \ud83d them'),
        reply([
          { type: 'thinking', thinking: 'Four files.', signature: 'c2ln' },
          { type: 'redacted_thinking', data: 'b3BhcXVl' },
          { type: 'text', text: 'Reading.' },
          ...[uses('a', { path: 'a' }), uses('b', '{"cut'), uses('c', {}), uses('d', {}), uses('e', {})],
        ]),
        user([
          gives('a', 'é'.repeat(700_000)),
          gives('b', 'no', true),
          gives('c', 'Errors: 0'),
          gives('d', ''),
        ]),
        reply('Done.'),
        reply('x'.repeat(600_000)),
        user('Thanks'),
      ],
    });
    const [original] = await records(file);
    const [id] = (await runImport(file)).conversations;
    expect((await stack.events(id, 'ActionExecuted'))[0].data.output_ref.bytes).toBe(1_400_000);

    const { stdout } = await stack.cli(['export', id, '--format', format]);
    const [exported] = await records(save(stdout));
    expect(exported.transcript).toEqual(original.transcript);
    const copy = await runImport(save(stdout), '--user', 'ada');
    expect((await stack.history(copy.conversations[0])).turns.map(({ response }) => response)).toEqual([
      'How can I help?',
      `Done.\n\n${'x'.repeat(600_000)}`,
      null,
    ]);
  });

  test("an engine's conversation exports with exact arguments, or as its events", async () => {
    const args = '{"order":12345678901234567890}';
    const { thread, prompt } = await stack.play([[call('refund', args, 'c1')], 'Refunded.']);
    const exported = (format) =>
      stack.cli(['export', thread, '--format', format]).then(({ stdout }) => stdout);
    const [openai, anthropic, events] = await Promise.all(['openai', 'anthropic', 'events'].map(exported));

    expect(JSON.parse(openai).messages).toEqual([
      user(prompt),
      asks(['c1', args]),
      { ...result('c1', expect.stringContaining('Quote it')), is_error: true },
      reply('Refunded.'),
    ]);
    expect(anthropic).toContain(`"input":${args}`);
    expect(
      events
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
    ).toEqual(await stack.events(thread));
  });
});

describe('a v1 database', () => {
  let v1;
  beforeEach(async () => (v1 = await V1Storage.create()));
  afterEach(() => v1.destroy());

  const tables = async (db, id) => [
    await db.sql('SELECT to_jsonb(c) FROM conversations c WHERE id = $1', [id]),
    await db.sql('SELECT to_jsonb(m) FROM conversation_messages m WHERE conversation_id = $1 ORDER BY id', [
      id,
    ]),
  ];
  const calls = (result) => `{"calls":[{"name":"sum","result":${result}}]}`;

  test('rows arrive verbatim, a later run brings the new ones, and the conversation goes on', async () => {
    const id = await v1.add(
      [
        ['system', 'odd', 0],
        ['user', 'Add', 1.000001],
        ['tool_calls', calls('{"b":1.0,"a":9007199254740993}'), 2],
        ['assistant', '😀'.repeat(500_000), 3],
      ],
      { metadata: { thread_type: 'routine', routine_name: 'Daily' } },
    );
    const empty = await v1.add([], { user: 'ada' });
    const first = await runImport('--from-v1', v1.url);
    expect(first).toMatchObject({ code: 0, conversations: [id, empty].sort(), turns: 1, tool_calls: 1 });
    expect(await tables(stack, id)).toEqual(await tables(v1, id));
    expect(await tables(stack, empty)).toEqual(await tables(v1, empty));
    const [turn] = (await stack.history(id)).turns;
    expect(turn.tool_calls[0].result).toBe('{"a":9007199254740993,"b":1.0}');

    await v1.add([['user', 'Unanswered', 4]], { id });
    expect(await runImport('--from-v1', v1.url)).toMatchObject({ conversations: [id], skipped: 1 });
    expect(await tables(stack, id)).toEqual(await tables(v1, id));

    const { prompt } = await stack.play(['Go on.'], { thread: id });
    expect((await stack.history(id)).turns.map(({ state }) => state)).toEqual([
      'Completed',
      'Failed',
      'Completed',
    ]);
    expect(stack.world.requestsFor(prompt)[0].messages.at(-2).content).toBe('Unanswered');
    const { messages } = JSON.parse((await stack.cli(['export', id])).stdout);
    expect(messages.map(({ role }) => role).join(' ')).toBe(
      'user assistant tool assistant user user assistant',
    );
  });

  test('rows of equal time keep their order, and paging neither loses nor repeats them', async () => {
    const turn = (n, times) => [
      ['user', `q${n}`, times[0]],
      ['tool_calls', calls(n), times[1]],
      ['assistant', `a${n}`, times[2]],
    ];
    const times = [
      [1, 1, 1],
      [2, 3, 4],
      [4, 4, 4],
      [4, 4, 4],
      [4, 4, 5],
      [6, 6, 6],
      [7, 8, 8],
      [8, 9, 9],
      [10, 11, 12],
    ];
    const id = await v1.add(times.flatMap((at, n) => (n === 5 ? turn(n, at).reverse() : turn(n, at))));
    await runImport('--from-v1', v1.url);

    for (const limit of [1, 2, 3, 4, 5, 7, 10, 50]) {
      const seen = [];
      for (
        let page, before = '';
        page?.has_more ?? true;
        before = `&before=${encodeURIComponent(page.oldest_timestamp)}`
      ) {
        page = await stack.history(id, `&limit=${limit}${before}`);
        seen.unshift(...page.turns.map((t) => `${t.user_input} ${t.tool_calls[0]?.result} ${t.response}`));
      }
      expect(seen).toEqual(times.map((_, n) => `q${n} ${n} a${n}`));
    }
    expect((await tables(stack, id))[1]).toEqual((await tables(v1, id))[1]);
  });

  test('an id that is taken, or an impossible time, refuses its conversation and no other', async () => {
    const { thread, turn } = await stack.play(['Mine.']);
    const before = await tables(stack, thread);
    await v1.add([['user', 'same conversation id', 1]], { id: thread });
    const sameRow = await v1.add([['user', 'same row id', 1, turn.user_message_id]]);
    const endless = await v1.add([]);
    await v1.sql("UPDATE conversations SET started_at = 'infinity' WHERE id = $1", [endless]);
    const rowId = randomUUID();
    const good = await v1.add([['user', 'fine', 1, rowId]]);

    const { code, conversations, stderr } = await runImport('--from-v1', v1.url);
    expect({ code, conversations }).toEqual({ code: 1, conversations: [good] });
    for (const id of [thread, sameRow, endless]) expect(stderr).toContain(`v1 conversation ${id}: `);
    expect(await tables(stack, thread)).toEqual(before);

    await v1.sql('TRUNCATE conversations CASCADE');
    await v1.add([['user', 'taken, as only the log can tell', 1, rowId]]);
    const withoutTables = await stack.cli(['import', '--from-v1', v1.url], { DATABASE_URL: '' });
    expect(withoutTables).toMatchObject({ code: 1, stderr: expect.stringContaining(`row ${rowId} belongs`) });
  });
});
