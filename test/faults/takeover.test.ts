import { positionOf } from '@threadlog/log';
import { useStack, withStack } from '../support/stack';
import { latch, never, until } from '../support/until';
import { call } from '../support/world';

const tools = {
  mail: {},
  pay: { ignoresSignal: true },
  fetch_rates: { idempotent: true },
  refund: { approval: true },
  watch: {},
};
const stack = useStack({ config: { tools } });

const liveEngines = () =>
  stack.processes.filter(
    ({ child }) => child.spawnargs.includes('engine') && child.exitCode === null && !child.signalCode,
  );
const runsOf = (thread, name) => stack.world.runsIn(thread).filter((run) => run.name === name);
const engineRunning = (run) => stack.processes.find(({ pid }) => pid === run.pid);
const reasons = async (thread) =>
  (await stack.events(thread, 'ActionFailed')).map(({ data }) => `${data.action_name} ${data.reason}`);

beforeEach(async () => {
  stack.world.handlers = {};
  while (liveEngines().length < 2) await stack.run('engine');
});

test('after kill -9 a finished tool is not repeated, an idempotent one is retried, and any other is unknown', async () => {
  const thread = await stack.newThread();
  stack.world.handlers = {
    pay: never,
    fetch_rates: () => (runsOf(thread, 'fetch_rates').length === 1 ? never() : '1.08'),
  };
  const { prompt } = await stack.send([[call('mail'), call('pay'), call('fetch_rates')], 'Checked.'], {
    thread,
  });
  await stack.eventOf(thread, 'ActionExecuted');
  await until(() => stack.world.runsIn(thread).length === 3);
  await engineRunning(runsOf(thread, 'pay')[0]).kill();

  const [turn] = await stack.settled(thread);
  expect(turn.tool_calls.map((entry) => entry.result_preview)).toEqual(['mail done', undefined, '1.08']);
  expect(await reasons(thread)).toEqual(['pay outcome_unknown']);
  expect(['mail', 'pay'].map((name) => runsOf(thread, name).length)).toEqual([1, 1]);
  const [first, second] = runsOf(thread, 'fetch_rates');
  expect(second.idempotencyKey).toBe(first.idempotencyKey);
  expect(first.idempotencyKey).not.toBe(runsOf(thread, 'pay')[0].idempotencyKey);
  expect(stack.world.requestsFor(prompt)[1].messages.at(-2).content).toContain('The outcome is unknown');

  const survivor = engineRunning(second);
  expect(await survivor.metric('threadlog_takeovers_total')).toBe(1);
  expect(await survivor.metric('threadlog_tool_duration_seconds_count{tool="fetch_rates"')).toBe(1);
  expect(survivor.logs.at(-1)).toMatchObject({
    level: 'warn',
    conversation_id: thread,
    turn_id: expect.any(String),
  });
  expect(survivor.stderr).not.toContain(prompt);
});

test('fault 1: a tool that outlasts many wake-ups runs once, and nobody takes over', async () => {
  const result = latch();
  stack.world.handlers.pay = () => result;
  const { thread } = await stack.send([[call('pay')], 'Paid.']);
  await stack.send(['Next.'], { thread });
  const delivered = async () => {
    const { manager, names } = stack.log.broker;
    return (await manager.consumers.info(names.stream, 'engines')).delivered.consumer_seq;
  };
  await until(() => runsOf(thread, 'pay').length === 1);
  const before = await delivered();
  // The later wake-up comes back at most every 1.5 s, so this is over twice the ack wait of 4 s.
  await until(async () => (await delivered()) >= before + 8);
  result.open('paid');

  expect((await stack.settled(thread)).map(({ response }) => response)).toEqual(['Paid.', 'Next.']);
  expect(runsOf(thread, 'pay')).toHaveLength(1);
  expect(await stack.events(thread, 'ThreadResumed')).toEqual([]);
});

test('fault 17: an engine that is frozen and then woken has its result refused, and starts no further tool', async () => {
  const result = latch();
  stack.world.handlers.pay = () => result;
  const answer = latch();
  const { thread, prompt } = await stack.send([[call('pay')], () => answer, 'Done.']);
  const frozen = engineRunning(await until(() => runsOf(thread, 'pay')[0]));
  frozen.signal('SIGSTOP');
  result.open('paid');
  await until(() => stack.world.requestsFor(prompt).length === 2);
  frozen.signal('SIGCONT');
  const late = await stack.eventOf(thread, 'ActionResultLate');
  answer.open([call('mail')]);
  await stack.settled(thread);

  expect(await reasons(thread)).toEqual(['pay outcome_unknown']);
  expect(runsOf(thread, 'mail').map(({ pid }) => pid === frozen.pid)).toEqual([false]);
  expect(stack.world.requestsFor(prompt)).toHaveLength(3);
  expect(late.data).toMatchObject({ action_name: 'pay', output: 'paid' });
  expect((await stack.events(thread, 'ActionExecuted')).map(({ data }) => data.action_name)).toEqual([
    'mail',
  ]);
});

test('a result that loses its place to another writer is stored once, and the conflict is counted', async () => {
  // An engine that happens to read the other event first has no conflict, so this may take a second turn.
  let wasCounted = false;
  for (let round = 0; round < 5 && !wasCounted; round++) {
    const result = latch();
    stack.world.handlers.pay = () => result;
    const { thread, turnId } = await stack.send([[call('pay')], 'Done.']);
    const engine = engineRunning(await until(() => runsOf(thread, 'pay')[0]));
    const conflicts = () => engine.metric('threadlog_append_conflicts_total');
    const before = await conflicts();
    const { data: started } = await stack.eventOf(thread, 'ActionStarted');
    const data = { ...started, call_id: 'another', output: '', duration_ms: 0 };
    await stack.log.append({
      conversationId: thread,
      userId: 'admin',
      after: positionOf(await stack.log.head(thread)),
      draft: { type: 'ActionResultLate', turnid: turnId, data },
      source: 'engine',
    });
    result.open('paid');
    await stack.settled(thread);

    expect((await stack.events(thread, 'ActionExecuted')).map((event) => event.data.output)).toEqual([
      'paid',
    ]);
    expect(runsOf(thread, 'pay')).toHaveLength(1);
    wasCounted = (await conflicts()) > before;
  }
  expect(wasCounted).toBe(true);
});

test('SIGTERM lets a running tool finish, and hands the thread over', async () => {
  const result = latch();
  stack.world.handlers.pay = () => result;
  const { thread } = await stack.send([[call('pay')], [call('mail')], 'Done.']);
  const leaving = engineRunning(await until(() => runsOf(thread, 'pay')[0]));
  leaving.signal('SIGTERM');
  await until(async () => !(await leaving.isReady()));
  result.open('paid');

  expect((await leaving.exited).code).toBe(0);
  expect((await stack.settled(thread))[0].tool_calls.map((entry) => entry.result_preview)).toEqual([
    'paid',
    'mail done',
  ]);
  expect(runsOf(thread, 'mail')[0].pid).not.toBe(leaving.pid);
  expect((await stack.events(thread, 'ThreadResumed')).map(({ data }) => data.taken_over_from)).toEqual([
    undefined,
  ]);
});

describe('stop', () => {
  const stop = (thread) => stack.ok('POST', '/api/chat/stop', { thread_id: thread });

  test('aborts the model call and keeps the text so far, whichever engine is asked', async () => {
    for (let round = 0; round < 6; round++) {
      let streamed = '';
      const closed = latch();
      const unsubscribe = stack.log.bus.onDeltas('admin', ({ text }) => (streamed += text));
      await stack.log.info();
      const { thread } = await stack.send([
        (_, response) => response.on('close', closed.open) && { text: 'Half an answer', hold: never() },
      ]);
      await until(() => streamed === 'Half an answer').finally(unsubscribe);

      expect(await stop(thread)).toEqual({ stopped: true });
      await closed;
      expect(await stack.settled(thread)).toMatchObject([
        { state: 'Interrupted', response: 'Half an answer' },
      ]);
      expect(await stack.rows(thread)).toEqual([]);
      expect(await stop(thread)).toEqual({ stopped: false });
    }
  });

  test('fault 7: closes gates and calls, so that the next request has one result for each', async () => {
    const result = latch();
    stack.world.handlers = { pay: () => result, watch: never };
    const { thread } = await stack.send([
      [call('pay', {}, 'a'), call('watch', {}, 'b'), call('refund', {}, 'c')],
    ]);
    const [gate] = await stack.openGates(thread);
    await until(() => stack.world.runsIn(thread).length === 2);
    await stop(thread);
    await stack.settled(thread);
    await until(() => runsOf(thread, 'watch')[0].aborted);
    result.open('paid after all');
    await stack.eventOf(thread, 'ActionResultLate');
    const { prompt } = await stack.play(['Fresh start.'], { thread });

    expect(await reasons(thread)).toEqual(['pay stopped', 'watch stopped', 'refund stopped']);
    expect((await stack.resolve(gate, 'approved')).status).toBe(409);
    const { messages } = stack.world.requestsFor(prompt)[0];
    expect(messages.filter(({ role }) => role === 'tool').map((message) => message.tool_call_id)).toEqual([
      'a',
      'b',
      'c',
    ]);
    expect(JSON.stringify(messages)).not.toContain('paid after all');
  });
});

test('an engine runs no more than its concurrency, and a silent model times out', () =>
  withStack(
    { config: { tools, concurrency: 2, agents: { default: {}, hasty: { modelTimeoutMs: 200 } } } },
    async (own) => {
      const result = latch();
      own.world.handlers.pay = () => result;
      const sent = [];
      for (let count = 0; count < 4; count++) sent.push(await own.send([[call('pay')], 'Paid.']));
      await until(() => own.world.toolRuns.length === 2);
      expect(
        (await Promise.all(sent.map(({ thread }) => own.events(thread, 'ThreadStarted')))).flat(),
      ).toHaveLength(2);
      result.open('paid');
      for (const { thread } of sent) expect((await own.settled(thread))[0].response).toBe('Paid.');

      const { thread } = await own.play([{ text: 'So', hold: never() }], { agent: 'hasty' });
      expect((await own.events(thread, 'ThreadFailed'))[0].data.reason).toBe('timeout');
    },
  ));
