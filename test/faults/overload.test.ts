import { randomUUID } from 'node:crypto';
import { useStack, withStack } from '../support/stack';
import { appendTo, message } from '../support/subscribers';
import { latch, never, until } from '../support/until';
import { call } from '../support/world';

const MIB = 1024 * 1024;
const env = { THREADLOG_RATE_LIMIT: '0' };
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const forEngine = (content) => ({ ...message(content), data: { content, agent: 'default' } });

const stack = useStack({
  env,
  config: {
    tools: { refund: { approval: true }, pay: {} },
    agents: { default: {}, capped: { maxToolCalls: 3 } },
    extra: `config.agents.default.tools.add = { description: 'Adds', execute: ({ n }) => n + 1 };`,
  },
});
const send = (thread_id, content, options) =>
  stack.http('POST', '/api/chat/send', { thread_id, content }, options);

describe('a queue', () => {
  const FULL = { status: 429, body: expect.stringContaining('1,000 messages or 64 MiB') };

  test('takes 1,000 messages, is watched as one, and takes more once one has had its turn', async () => {
    const result = latch();
    stack.world.handlers.pay = () => result;
    const { thread } = await stack.send([[call('pay')], 'Paid.']);
    await until(() => stack.world.runsIn(thread).length === 1);
    await appendTo(stack.log, thread, ...times(999, () => forEngine(stack.world.script([never]))));
    const keyed = { headers: { 'idempotency-key': 'last' } };
    expect((await send(thread, 'The thousandth.', keyed)).status).toBe(202);

    const refused = await send(thread, 'One too many.');
    expect(refused).toMatchObject(FULL);
    expect(refused.headers.get('retry-after')).toBe('1');
    expect((await send(thread, 'The thousandth.', keyed)).status).toBe(202);
    const { manager, names } = stack.log.broker;
    await until(async () => {
      const { num_pending, num_ack_pending } = await manager.consumers.info(names.stream, 'engines');
      return num_pending + num_ack_pending === 1;
    });

    result.open('paid');
    await until(async () => (await stack.events(thread, 'ThreadStarted')).length === 2);
    expect((await send(thread, 'Room for one.')).status).toBe(202);
    expect(await send(thread, 'But not two.')).toMatchObject(FULL);
  });

  test('takes 64 MiB, counted in bytes', async () => {
    const { thread } = await stack.send([[call('refund')]]);
    await stack.openGates(thread);
    const content = 'é'.repeat(MIB / 2);
    for (let count = 0; count < 64; count++) expect((await send(thread, content)).status).toBe(202);
    expect(await send(thread, 'a')).toMatchObject(FULL);
  });

  test('of recorded turns has the same limit', async () => {
    const id = randomUUID();
    const record = (count) =>
      stack.http(
        'POST',
        `/api/conversations/${id}/events`,
        times(count, () => ({ type: 'MessageReceived', turnid: randomUUID(), data: { content: 'Hi' } })),
      );
    expect([(await record(500)).status, (await record(500)).status]).toEqual([200, 200]);
    expect(await record(1)).toMatchObject(FULL);
  });
});

describe('calls', () => {
  const additions = (count) => times(count, (n) => call('add', { n }));
  const failureOf = async (thread) => (await stack.eventOf(thread, 'ThreadFailed')).data;

  test('1,000 in one step all run', async () => {
    const { turn } = await stack.play([additions(1000), 'Added.']);
    expect(turn.tool_calls.map((entry) => Number(entry.result_preview))).toEqual(times(1000, (n) => n + 1));
  });

  test('1,001 fail the thread before any runs, and the conversation goes on', async () => {
    const { thread } = await stack.play([additions(1001)]);
    expect(await failureOf(thread)).toMatchObject({ reason: 'too_many_calls', usage: { input_tokens: 10 } });
    expect(await stack.events(thread, 'ActionStarted')).toEqual([]);
    expect((await stack.play(['Fine.'], { thread })).turn.response).toBe('Fine.');
  });

  test('maxToolCalls counts over the steps of one run', async () => {
    const payments = (count) => times(count, () => call('pay'));
    stack.world.handlers = {};
    const { thread } = await stack.play([payments(2), payments(2)], { agent: 'capped' });
    expect(await failureOf(thread)).toMatchObject({ reason: 'max_tool_calls' });
    expect(stack.world.runsIn(thread)).toHaveLength(2);

    const { turn } = await stack.play([payments(2), payments(1), 'Within.'], { agent: 'capped', thread });
    expect(turn.response).toBe('Within.');
  });
});

test('a freed slot goes to the user who holds the fewest, also between the threads of one queue', () =>
  withStack({ env, config: { concurrency: 2 } }, async (own) => {
    const answers = [];
    const slow = () => {
      answers.push(latch());
      return answers.at(-1);
    };
    for (let conversations = 0; conversations < 4; conversations++) {
      const { thread } = await own.send([slow]);
      await own.send([slow], { thread });
    }
    await until(() => answers.length === 2);
    const ada = await own.user('ada');
    const thread_id = await own.newThread(ada);
    await own.ok('POST', '/api/chat/send', { thread_id, content: own.world.script(['Hello.']) }, ada);

    answers[0].open('One is done.');
    expect((await own.eventOf(thread_id, 'ThreadCompleted')).data.response).toBe('Hello.');
    await until(() => answers.length === 3);
    expect(own.world.modelRequests.map(({ messages }) => messages.at(-1).content)[2]).toBe(
      (await own.eventOf(thread_id, 'MessageReceived')).data.content,
    );
  }));

test('the queue for slots is in /metrics, /api/status and `threadlog status`', () =>
  withStack({ apart: ['engine'], config: { concurrency: 1 } }, async (own) => {
    const answer = latch();
    const sent = await Promise.all(times(3, () => own.send([() => answer])));
    await until(async () => (await own.engine.metric('threadlog_waiting_threads')) === 2);

    const load = { concurrency: 1, running: 1, waiting: 2, longest_wait_ms: expect.any(Number) };
    expect((await own.ok('GET', '/api/status')).slots).toMatchObject([load]);
    expect((await own.cli(['status'])).stdout).toMatch(/1 of 1 threads running, 2 waiting for up to \d+ s/);
    answer.open('Done.');
    for (const { thread } of sent) await own.settled(thread);
    const metrics = ['threadlog_waiting_threads', 'threadlog_slot_wait_seconds_count'];
    expect(await Promise.all(metrics.map((name) => own.engine.metric(name)))).toEqual([0, 3]);
  }));

test.each([
  ['waits for it by default, and exits with 0', undefined, 0, 'ActionExecuted'],
  ['says that drainMs made it drop the result, and exits with 1', 0, 1, 'ActionStarted'],
])('an engine that gets SIGTERM during a tool %s', (_name, drainMs, code, lastOfCall) =>
  withStack({ apart: ['engine'], config: { tools: { pay: {} }, drainMs } }, async (own) => {
    const result = latch();
    own.world.handlers.pay = () => result;
    const { thread } = await own.send([[call('pay')], 'Paid.']);
    await until(() => own.world.runsIn(thread).length === 1);
    own.engine.signal('SIGTERM');
    if (code === 0) await until(async () => !(await own.engine.isReady())).then(() => result.open('paid'));
    const exit = await own.engine.exited;

    expect([exit.code, exit.stderr.includes("Stopping without a call's result")]).toEqual([code, code === 1]);
    expect((await own.events(thread)).slice(-2).map(({ type }) => type)).toEqual([
      lastOfCall,
      'ThreadReleased',
    ]);
  }),
);
