import { randomUUID } from 'node:crypto';
import { json, withOwnNats } from '../support/operations';
import { clientOf, isDone, openStream } from '../support/sse';
import { useStack, withStack } from '../support/stack';
import { latch, never, until } from '../support/until';
import { call } from '../support/world';

const tools = {
  ask: { wait: 'client' },
  askBriefly: { wait: 'client', waitMs: 200 },
  sign: { wait: 'client', approval: true },
  job: { wait: 'callback' },
  briefJob: { wait: 'callback', waitMs: 200 },
  safeJob: { wait: 'callback', idempotent: true },
  lookup: {},
};
const agents = { default: { members: ['clerk'] }, clerk: {}, hurried: { timeoutMs: 1500 } };
const stack = useStack({ config: { tools, agents, concurrency: 1 } });

const resultSeen = ({ prompt }, on = stack) => on.world.requestsFor(prompt).at(-1).messages.at(-1).content;
const stateOf = (thread) => stack.ok('GET', `/api/conversations/${thread}/state`);

/** Sends a turn with one call, and waits until that waits. */
async function waitingOn(tool, options, on = stack) {
  const asked = call(tool, { topic: 'colour' });
  const sent = await on.send([[asked], 'Done.'], options);
  await on.eventOf(sent.thread, 'ActionWaiting');
  return { ...sent, callId: asked.id, run: on.world.runsIn(sent.thread)[0] };
}

describe('a client call', () => {
  test('waits without a slot or a v1 row, and goes on with the answer', async () => {
    const stream = await openStream(stack.gateway, '/api/chat/events');
    const sent = await waitingOn('ask');
    const { thread, callId } = sent;
    expect(await stateOf(thread)).toMatchObject({
      conversation: { state: 'Processing' },
      gates: [],
      turns: [
        {
          state: 'paused',
          executions: [{ status: 'paused', wait: 'client', input_params: { topic: 'colour' } }],
        },
      ],
    });
    const { time, data } = await stack.eventOf(thread, 'ActionWaiting');
    expect((Date.parse(data.expires_at) - Date.parse(time)) / 3_600_000).toBeCloseTo(24);
    expect(await stack.rows(thread)).toEqual([]);

    await clientOf(stack).answerCall(thread, callId, { output: { colour: 'red' } });
    await stack.settled(thread);
    expect(resultSeen(sent)).toBe('{"colour":"red"}');
    expect(await stack.storedCalls(thread)).toMatchObject([[{ tool_call_id: callId, name: 'ask' }]]);
    const frames = (await stream.upTo(isDone)).map(({ data }) => data);
    stream.close();
    expect(frames.filter(({ type }) => type === 'tool_waiting')).toMatchObject([
      { call_id: callId, wait: 'client', arguments: { topic: 'colour' } },
    ]);
    expect(frames.map(({ message }) => message)).not.toContain('Awaiting approval');
  });

  test("leaves the engine's one slot to others", async () => {
    await Promise.all([waitingOn('ask'), waitingOn('job')]);
    expect((await stack.play(['Hello.'])).turn.response).toBe('Hello.');
  });

  test.each([
    ['{"output": null}', 'null'],
    ['{"output": false, "error": null}', 'false'],
    ['{"output": "As it is"}', 'As it is'],
    ['{"output": {"id": 12345678901234567890}}', '{"id":12345678901234567890}'],
    ['{"output": null, "error": "No camera"}', 'No camera'],
  ])('takes %s', async (body, seen) => {
    const sent = await waitingOn('ask');
    expect((await stack.answer(sent.thread, sent.callId, body)).status).toBe(202);
    await stack.settled(sent.thread);
    expect(resultSeen(sent)).toBe(seen);
  });

  test('may have any id that a model gives', async () => {
    const id = `a/b?c#d%e${'/'.repeat(240)}`;
    const { thread } = await stack.send([[call('ask', {}, id)], 'Done.']);
    await stack.waitingCalls(thread);
    expect((await stack.answer(thread, id, { output: 'yes' })).status).toBe(202);
  });

  test("is the only kind that the route answers, and only with one result of its owner's", async () => {
    stack.world.handlers.lookup = never;
    const calls = ['ask', 'job', 'lookup', 'sign'].map((name) => call(name));
    const { thread } = await stack.send([calls, 'Done.']);
    await stack.waitingCalls(thread, 2);
    const [gate] = await stack.openGates(thread);
    const status = async (id, body = { output: 'x' }, as = stack) =>
      (await as.answer(thread, id, body)).status;
    const [ask, job, lookup, sign] = calls.map(({ id }) => id);

    expect([await status(job), await status(lookup), await status(sign), await status('nothing')]).toEqual([
      409, 409, 409, 404,
    ]);
    expect([
      await status(ask, {}),
      await status(ask, { output: 1, error: 'e' }),
      await status(ask, { error: 7 }),
    ]).toEqual([400, 400, 422]);
    expect(await status(ask, undefined, stack.as(await stack.user('stranger')))).toBe(404);
    expect(await stack.events(thread, 'ActionExecuted')).toEqual([]);
    expect([await status(ask), await status(ask), await status(ask, { output: 'y' })]).toEqual([
      202, 202, 409,
    ]);
    await stack.resolve(gate, 'approved');
    await until(async () => (await status(sign)) === 202);
    await stack.ok('POST', '/api/chat/stop', { thread_id: thread });
    await stack.settled(thread);
    delete stack.world.handlers.lookup;
  });
});

describe('a callback', () => {
  test('is accepted once, again for the same result, and refused for another, also when they race', async () => {
    const sent = await waitingOn('job');
    const racing = await Promise.all(
      [1, 2, 3, 4].map((total) => stack.callBack(sent.run, { output: { total } })),
    );
    expect(racing.map(({ status }) => status).toSorted()).toEqual([202, 409, 409, 409]);
    const total = racing.findIndex(({ status }) => status === 202) + 1;
    await stack.settled(sent.thread);

    expect(resultSeen(sent)).toBe(`{"total":${total}}`);
    expect((await stack.callBack(sent.run, { output: { total } })).status).toBe(202);
    expect((await stack.callBack(sent.run, { error: 'Failed after all' })).status).toBe(409);
    expect(await stack.events(sent.thread, 'ActionExecuted')).toMatchObject([
      { data: { supplied_by: 'callback' } },
    ]);
  });

  test('that comes before execute has returned counts, even if execute then fails', async () => {
    const statuses = [];
    stack.world.handlers.job = async (_args, run) => {
      statuses.push((await stack.callBack(run, { output: 'Early' })).status);
      throw new Error('The answer to the start was lost');
    };
    const played = await stack.play([[call('job')], 'Done.']);
    await until(() => statuses.length > 0);
    delete stack.world.handlers.job;
    expect([statuses, resultSeen(played), played.turn.state]).toEqual([[202], 'Early', 'Completed']);
    expect(await stack.events(played.thread, 'ActionFailed')).toEqual([]);
  });

  test('has a token for its own call alone', async () => {
    const { thread } = await stack.send([[call('job', { n: 1 }), call('job', { n: 2 })], 'Done.']);
    await stack.waitingCalls(thread, 2);
    const [first, second] = stack.world.runsIn(thread).toSorted((a, b) => a.args.n - b.args.n);
    const { callbackToken: token } = first;
    const { callback_sha256 } = (await stack.eventOf(thread, 'ActionStarted')).data;
    const other = (await stack.newThread()).replaceAll('-', '');
    for (const callbackToken of [
      token.slice(0, -1) + (token.endsWith('0') ? '1' : '0'),
      `tlcb_${other}${token.slice(-48)}`,
      callback_sha256,
      randomUUID(),
    ]) {
      for (const output of ['small', 'x'.repeat(2_000_000)])
        expect(await stack.callBack({ callbackToken }, { output })).toMatchObject({
          status: 404,
          body: 'The token names no call.',
        });
    }
    await stack.callBack(second, { output: 'Second' });
    expect(await stack.waitingCalls(thread)).toMatchObject([{ input_params: { n: 1 } }]);
  });

  test('is redacted and bounded as any result is, and its error is not shown to a customer', async () => {
    const key = `ghp_${'aB3dE6gH9jK2'.repeat(3)}`;
    const large = await waitingOn('job');
    const output = `${key} ${'x'.repeat(3_000_000)}`;
    for (let tries = 0; tries < 2; tries++)
      expect((await stack.callBack(large.run, { output })).status).toBe(202);
    await stack.settled(large.thread);
    expect(resultSeen(large)).toMatch(/^\[REDACTED\] x+\n\[Truncated/);
    const { output_ref } = (await stack.eventOf(large.thread, 'ActionExecuted')).data;
    expect(await stack.log.bodies.get(output_ref)).toBe(output.replace(key, '[REDACTED]'));

    const customer = stack.actingFor('ada');
    const failed = await waitingOn('job', {}, customer);
    const error = `INTERNAL ${key} ${'e'.repeat(50_000)}`;
    for (let tries = 0; tries < 2; tries++)
      expect((await stack.callBack(failed.run, { error })).status).toBe(202);
    expect((await customer.settled(failed.thread))[0].tool_calls).toMatchObject([
      { error: 'The call failed.' },
    ]);
    expect(resultSeen(failed)).toMatch(/^INTERNAL \[REDACTED\] e{16000,16384}$/);
  });

  test("leaves its token in none of NATS's files, even with redaction off", () =>
    withOwnNats(undefined, { config: { tools, redact: false } }, async (own, nats) => {
      own.world.handlers.job = ({ fails }, { callbackToken }) =>
        fails ? Promise.reject(new Error(`No route to ${callbackToken}`)) : callbackToken;
      const { thread } = await own.send([
        [call('job'), call('job', { fails: true })],
        [call('lookup')],
        'Done.',
      ]);
      await own.waitingCalls(thread);
      await own.eventOf(thread, 'ActionFailed');
      const tokens = own.world.runsIn(thread).map((run) => run.callbackToken);
      own.world.handlers.lookup = () => `A marker, and ${tokens}`;
      await own.callBack(
        own.world.runsIn(thread).find(({ args }) => !args.fails),
        { output: { tokens } },
      );
      await own.settled(thread);

      await until(() => nats.filesWith('A marker, and').length > 0);
      expect(tokens.flatMap((token) => nats.filesWith(token.slice(-48)))).toEqual([]);
      expect(own.gateway.stderr + own.engine.stderr).not.toContain('tlcb_');
    }));
});

describe.each([
  [
    'client',
    'ask',
    'askBriefly',
    ({ thread, callId }, result, on = stack) => on.answer(thread, callId, result),
  ],
  ['callback', 'job', 'briefJob', ({ run }, result, on = stack) => on.callBack(run, result)],
])('a call that waits for a %s', (kind, tool, briefTool, supply) => {
  test('fails as a timeout after waitMs, and then takes no result', async () => {
    const sent = await waitingOn(briefTool);
    expect((await stack.settled(sent.thread))[0].response).toBe('Done.');
    expect((await stack.eventOf(sent.thread, 'ActionFailed')).data.reason).toBe('timeout');
    for (const output of ['Late', 'Later']) expect((await supply(sent, { output })).status).toBe(409);
    const kept = (await stack.events(sent.thread, 'ActionResultLate')).map(({ data }) => data.output);
    expect(kept).toEqual(kind === 'callback' ? ['Late'] : []);
  });

  test('is closed by Stop', async () => {
    const sent = await waitingOn(tool);
    await stack.ok('POST', '/api/chat/stop', { thread_id: sent.thread });
    expect((await supply(sent, { output: 'Late' })).status).toBe(409);
    expect(await stack.settled(sent.thread)).toMatchObject([
      { state: 'Interrupted', tool_calls: [{ has_error: true }] },
    ]);
    expect((await stack.eventOf(sent.thread, 'ActionFailed')).data.reason).toBe('stopped');
  });

  test('works inside a member', async () => {
    const asked = call(tool);
    const prompt = stack.world.script([[asked], 'Filed.']);
    const { thread } = await stack.send([[call('clerk', { task: prompt })], 'Done.']);
    await stack.waitingCalls(thread);
    expect((await stateOf(thread)).turns[0].state).toBe('paused');
    await supply({ thread, callId: asked.id, run: stack.world.runsIn(thread)[0] }, { output: 'Blue' });
    expect((await stack.settled(thread))[0].response).toBe('Done.');
    expect(resultSeen({ prompt })).toBe('Blue');
  });

  test("does not use up its agent's timeoutMs", async () => {
    const sent = await waitingOn(tool, { agent: 'hurried' });
    const { time } = await stack.eventOf(sent.thread, 'ActionWaiting');
    await until(() => Date.now() > Date.parse(time) + 1600);
    await supply(sent, { output: 'At last' });
    expect((await stack.settled(sent.thread))[0].response).toBe('Done.');
  });
});

test('waits survive the death of every service, and a start that was cut short is not repeated unless it is safe', () =>
  withStack({ apart: ['engine', 'projector', 'gateway'], config: { tools } }, async (own) => {
    const [question, job] = [await waitingOn('ask', {}, own), await waitingOn('job', {}, own)];
    const started = latch();
    own.world.handlers = { job: never, safeJob: () => started };
    const [cut, safe] = [
      await own.send([[call('job')], 'Done.']),
      await own.send([[call('safeJob')], 'Done.']),
    ];
    await until(() => own.world.toolRuns.length === 3);
    await Promise.all([own.engine.kill(), own.projector.kill(), own.gateway.kill()]);
    started.open();
    await Promise.all([own.run('projector'), own.run('gateway')]);
    expect((await own.callBack(job.run, { output: 'Built' })).status).toBe(503);
    await own.run('engine');

    expect((await own.answer(question.thread, question.callId, { output: 'Red' })).status).toBe(202);
    expect((await own.callBack(job.run, { output: 'Built' })).status).toBe(202);
    await own.waitingCalls(safe.thread);
    const [firstStart, secondStart] = own.world.runsIn(safe.thread);
    expect((await own.callBack(firstStart, { output: 'Once' })).status).toBe(202);
    expect((await own.callBack(secondStart, { output: 'Twice' })).status).toBe(409);
    const turns = [question, job, cut, safe];
    for (const { thread } of turns) await own.settled(thread);
    expect(turns.map((sent) => resultSeen(sent, own))).toEqual([
      'Red',
      'Built',
      expect.stringContaining('outcome is unknown'),
      'Once',
    ]);
    expect(turns.map(({ thread }) => own.world.runsIn(thread).length)).toEqual([0, 1, 1, 2]);
    expect(await json(own, ['verify'])).toMatchObject({ ok: true });
  }));

test.each([
  ["{ wait: 'client', execute() {} }", 'execute'],
  ["{ wait: 'callback' }", 'execute'],
  ['{ waitMs: 5, execute() {} }', 'waitMs'],
  ["{ wait: 'user' }", 'wait'],
])('the tool %s is refused at the start', (tool, option) =>
  withStack(
    { config: { extra: `config.agents.default.tools.odd = ${tool};` }, services: [] },
    async (own) => {
      expect(await own.cli(['engine'])).toMatchObject({
        code: 1,
        stderr: expect.stringContaining(`tools.odd.${option}:`),
      });
    },
  ),
);
