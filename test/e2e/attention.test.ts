// What tells people that something needs them, and keeps what they said.
import { randomUUID } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { attachment } from '../support/files';
import { json } from '../support/operations';
import { clientOf } from '../support/sse';
import { TOKEN, useStack, withStack } from '../support/stack';
import { until } from '../support/until';
import { call } from '../support/world';

const stack = useStack({
  config: {
    tools: { lookup: {}, ask: { wait: 'client' }, job: { wait: 'callback' } },
    agents: { default: {}, guarded: {} },
    extra: `config.agents.guarded.access = () => true;
    config.agents.guarded.hooks = {
      onMessage: ({ content }) => ({ content: content.trim() }),
      onCall: ({ arguments: args }) => (args.secret ? { deny: 'No.' } : undefined),
      onResult: () => ({ output: 'Masked' }),
      onReply: ({ text }) => ({ text: text.toUpperCase() }),
    };`,
  },
});

const refuse = (_request, response) => void response.writeHead(400).end('{}');
const admin = () => clientOf(stack, TOKEN);

async function newUser(id = randomUUID()) {
  const user = stack.as(await stack.user(id));
  return Object.assign(user, { id, client: clientOf(stack, user.token) });
}

describe('ratings', () => {
  const shownTo = async (client, thread) => {
    const { feedback, ratings } = (await client.state(thread)).turns[0];
    return { feedback, ratings };
  };
  const casesOf = async (thread) =>
    (await stack.cli(['cases', 'export', '--negative-feedback', '--conversation', thread])).stdout;

  test("an admin's thumb leaves the user's, and each can take back their own", async () => {
    const user = await newUser();
    const { thread, turnId } = await user.play(['Hello.']);
    const complaint = { score: -1, comment: 'Too short' };
    await user.client.giveFeedback(thread, turnId, complaint);
    expect((await shownTo(admin(), thread)).feedback).toEqual(complaint);
    await admin().giveFeedback(thread, turnId, { score: 1 });

    const theirs = { ...complaint, given_by: user.id };
    expect(await shownTo(user.client, thread)).toEqual({
      feedback: complaint,
      ratings: [{ ...theirs, own: true }],
    });
    expect(await shownTo(admin(), thread)).toEqual({
      feedback: { score: 1 },
      ratings: [
        { ...theirs, own: false },
        { score: 1, given_by: 'admin', own: true },
      ],
    });
    expect(JSON.parse(await casesOf(thread)).feedback).toEqual(complaint);

    await user.client.removeFeedback(thread, turnId);
    await user.client.removeFeedback(thread, turnId);
    expect(await stack.events(thread, 'FeedbackWithdrawn')).toHaveLength(1);
    expect(await shownTo(user.client, thread)).toEqual({});
    expect((await shownTo(admin(), thread)).ratings).toEqual([{ score: 1, given_by: 'admin', own: true }]);
    expect(await casesOf(thread)).toBe('');

    await user.client.giveFeedback(thread, turnId, { score: 1 });
    expect((await shownTo(admin(), thread)).ratings).toHaveLength(2);
    expect((await stack.cli(['verify'])).code).toBe(0);
  });

  test('a turn is saved as the case that the command exports', async () => {
    const { thread, turnId } = await stack.play([[call('lookup')], 'Found.']);
    const exported = await stack.cli(['cases', 'export', '--conversation', thread]);
    expect(await admin().exportCase(thread, turnId)).toBe(exported.stdout.trim());
    await expect(admin().exportCase(thread, randomUUID())).rejects.toThrow('names no turn');
  });
});

test('a question is listed until it is answered, and is then in the transcript and the search', async () => {
  const user = await newUser();
  const ask = call('ask', { question: 'Which warehouse?' });
  const [asking, working] = [await user.send([[ask], 'Done.']), await user.send([[call('job')], 'Done.'])];
  const waits = async () => {
    const { items } = await user.ok('GET', '/api/conversations');
    return [asking, working].map(({ thread }) => items.find(({ id }) => id === thread)?.waits_for);
  };
  await until(async () => (await waits()).every(Boolean));
  expect(await waits()).toEqual(['answer', 'job']);
  expect((await user.client.state(asking.thread)).conversation.waits_for).toBe('answer');
  expect((await user.client.questions()).items).toMatchObject([
    { thread_id: asking.thread, call: { call_id: ask.id, input_params: { question: 'Which warehouse?' } } },
  ]);
  expect((await (await newUser()).client.questions()).items).toEqual([]);

  await user.ok('POST', `/api/conversations/${asking.thread}/calls/${ask.id}/result`, { output: 'Zwolle' });
  await user.settled(asking.thread);

  expect((await user.client.questions()).items).toEqual([]);
  const [answered] = (await user.client.state(asking.thread)).turns[0].executions;
  expect(answered).toMatchObject({ answered_by: user.id, output_result: 'Zwolle' });
  const search = async () => (await user.ok('GET', '/api/conversations?q=zwolle')).items;
  expect(await search()).toMatchObject([
    { match: { turn_id: asking.turnId, before: 'Which warehouse? · ', text: 'Zwolle' } },
  ]);
  await user.ok('DELETE', `/api/tool-executions/${answered.id}`);
  expect(await search()).toEqual([]);
});

test('a question that was declined is found by the reason that was typed', async () => {
  const user = await newUser();
  const ask = call('ask', { question: 'Your age?' });
  const { thread } = await user.send([[ask], 'Done.']);
  await user.waitingCalls(thread);
  await user.ok('POST', `/api/conversations/${thread}/calls/${ask.id}/result`, { error: 'Too personal' });
  await user.settled(thread);
  expect((await user.client.state(thread)).turns[0].executions).toMatchObject([
    { status: 'failed', answered_by: user.id },
  ]);
  expect((await user.ok('GET', '/api/conversations?q=personal')).items).toMatchObject([
    { match: { before: 'Your age? · Too ', text: 'personal' } },
  ]);
});

describe('search', () => {
  const matchOf = async (user, q) =>
    (await user.ok('GET', `/api/conversations?q=${encodeURIComponent(q)}`)).items[0]?.match;

  test.each([
    ['ユーザーIDを入れるとエラー503が出ます', { 503: '503', id: 'ID', エラー: 'エラー' }],
    ['서버에서 오류503이 발생했습니다', { 503: '503', 오류: '오류', 발생: '발생' }],
    ['השגיאה היא ב503 בAPI', { 503: '503', api: 'API' }],
    ['ระบบAPIขัดข้อง', { api: 'API' }],
    ['Die Straße zum Café, ZX-4471', { strasse: 'Straße', cafe: 'Café', 'zx-44': 'ZX-4471' }],
  ])('finds the words of %s, as they were written', async (reply, found) => {
    const user = await newUser();
    const { thread } = await user.play(['First.']);
    const { turnId } = await user.play([reply], { thread });
    await user.play(['Last.'], { thread });
    for (const [query, text] of Object.entries(found)) {
      const match = await matchOf(user, query);
      expect([query, match]).toMatchObject([query, { turn_id: turnId, text }]);
      expect(match.before + match.text + match.after).toBe(reply);
    }
  });

  test('gives an excerpt from far into a long reply, and from a title', async () => {
    const user = await newUser();
    const { thread, turnId } = await user.play([`${'so on '.repeat(4000)}Quagga ${'so on '.repeat(100)}`]);
    expect(await matchOf(user, 'quagga')).toEqual({
      turn_id: turnId,
      before: expect.stringMatching(/^….{40}$/),
      text: 'Quagga',
      after: expect.stringMatching(/^.{100}…$/),
    });
    await user.ok('PATCH', `/api/conversations/${thread}`, { title: 'An okapi' });
    expect(await matchOf(user, 'okapi')).toEqual({ before: 'An ', text: 'okapi', after: '' });
  });
});

test('a mission says how many of its runs have failed in a row, and the figures count them', async () => {
  const user = await newUser();
  let isBroken = true;
  const goal = stack.world.script([(...asked) => (isBroken ? refuse(...asked) : { text: 'Fine.' })]);
  const { id, thread_id } = await user.ok('POST', '/api/missions', { name: 'Watch', goal });
  const run = async () => {
    await user.ok('POST', `/api/missions/${id}/fire`);
    await user.settled(thread_id);
    return (await user.ok('GET', '/api/missions')).items[0];
  };
  await run();
  expect(await run()).toMatchObject({
    failed_runs: 2,
    last_run: { state: 'failed', error: expect.any(String) },
  });
  const { days, releases } = await user.ok('GET', '/api/stats');
  expect([days, releases]).toMatchObject([[{ failed_turns: 2, steps: 0 }], [{ failed_turns: 2 }]]);

  isBroken = false;
  expect(await run()).toMatchObject({ failed_runs: 0, last_run: { state: 'completed' } });
});

test("an imported call's long numbers are given as they were written", async () => {
  const [args, result] = ['{"order":1234567890123456789}', '{"rate":0.12345678901234567890123}'];
  const file = join(tmpdir(), `${randomUUID()}.json`);
  const messages = [
    { role: 'user', content: 'Where is it?' },
    {
      role: 'assistant',
      tool_calls: [{ id: 'c', type: 'function', function: { name: 'find', arguments: args } }],
    },
    { role: 'tool', tool_call_id: 'c', content: result },
    { role: 'assistant', content: 'Here.' },
  ];
  writeFileSync(file, JSON.stringify({ messages }));
  const [thread] = (await json(stack, ['import', file]).finally(() => rmSync(file))).conversations;

  expect((await stack.eventOf(thread, 'ActionStarted')).data.arguments_text).toBe(args);
  const [inState] = (await admin().state(thread)).turns[0].executions;
  const [listed] = (await admin().executions({ threadId: thread })).items;
  for (const given of [inState, listed, await stack.ok('GET', `/api/tool-executions/${listed.id}`)]) {
    expect(given).toMatchObject({ input_text: args, output_result: result });
    expect(given).not.toHaveProperty('output_parsed');
  }
});

test('the state says what hooks have done, but not to an end user', async () => {
  const headers = { 'threadlog-user': randomUUID() };
  const prompt = stack.world.script([[call('lookup'), call('lookup', { secret: true })], 'Done.']);
  const body = { content: `${prompt} `, agent: 'guarded' };
  const { thread_id } = await stack.ok('POST', '/api/run', body, { headers });
  const path = `/api/conversations/${thread_id}/state`;

  const [turn] = (await stack.ok('GET', path)).turns;
  expect([turn.on_message, turn.model_steps.at(-1).on_reply]).toEqual(['changed', 'changed']);
  expect(turn.executions.map(({ on_call, on_result }) => [on_call, on_result])).toEqual([
    [undefined, 'changed'],
    ['denied', undefined],
  ]);
  expect(JSON.stringify(await stack.ok('GET', path, undefined, { headers }))).not.toContain('"on_');
});

test('an error about a file has its name', async () => {
  const attachments = [attachment('Bericht.csv', 'text/csv', '')];
  expect(await stack.http('POST', '/api/conversations', { content: 'See', attachments })).toMatchObject({
    status: 400,
    body: 'The file "Bericht.csv" is empty.',
  });
});

test('no example body of the API reference is refused as a bad request', async () => {
  const { paths, components } = await stack.ok('GET', '/openapi.json');
  const routes = Object.entries(paths).flatMap(([path, item]) =>
    Object.entries(item).flatMap(([method, { requestBody }]) =>
      requestBody ? { path, method, requestBody } : [],
    ),
  );
  stack.world.script(['Much.'], 'What can you do?');
  expect(routes.length).toBeGreaterThan(15);
  for (const { path, method, requestBody } of routes) {
    const { schema } = requestBody.content['application/json'];
    const { example } = components.schemas[schema.$ref?.split('/').at(-1)] ?? schema;
    const { id } = path.includes('missions')
      ? await stack.ok('POST', '/api/missions', { name: 'Watch', goal: 'Look' })
      : await admin().newThread();
    const url = path.replace('{id}', id).replace(/{\w+}/, randomUUID());
    const { status, body } = await stack.http(method.toUpperCase(), url, example);
    expect([path, example !== undefined, status === 400 ? body : 'taken']).toEqual([path, true, 'taken']);
  }
});

test("an earlier release's words are split anew, and its ratings kept", () =>
  withStack({}, async (own) => {
    const { thread, turnId } = await own.play(['エラー503が出ます']);
    await own.ok('PUT', `/api/conversations/${thread}/turns/${turnId}/feedback`, { score: -1 });
    await own.settled(thread);
    await own.projector.stop();
    await own.sql(`
      DELETE FROM threadlog_migrations WHERE name LIKE 'AddAttention%';
      ALTER TABLE turn_feedback DROP by_owner, ADD PRIMARY KEY (conversation_id, id);
      ALTER TABLE turns DROP on_message, DROP is_copy;
      ALTER TABLE model_steps DROP on_reply;
      ALTER TABLE tool_executions DROP on_call, DROP on_result, DROP answered_by;
      DROP INDEX idx_turns_paused, idx_turns_failed;
      UPDATE search_texts SET words = replace(words, 'ー 503', 'ー503')`);
    expect(await own.sql("SELECT FROM search_texts WHERE words LIKE '%ー503%'")).toHaveLength(1);

    await own.run('projector');
    await own.play(['Hello.']);

    expect((await own.ok('GET', '/api/conversations?q=503')).items).toMatchObject([{ id: thread }]);
    expect((await own.history(thread)).turns[0].feedback).toEqual({ score: -1 });
    expect((await own.cli(['verify'])).code).toBe(0);
  }));
