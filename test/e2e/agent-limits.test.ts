import { useStack } from '../support/stack';
import { latch, until } from '../support/until';
import { call } from '../support/world';

// Each step has 10 input tokens, so it costs $0.10.
const price = { input: 10_000, output: 0 };
const LIMITS = Array.from({ length: 14 }, (_, index) => index + 1);
const stack = useStack({
  env: { OPENAI_API_KEY: 'the-provider-key' },
  config: {
    tools: { search: {}, send_mail: {}, slow: { ignoresSignal: true, timeoutMs: 50 } },
    agents: {
      default: { members: ['helper'], price },
      helper: { price },
      thrifty: { members: ['helper'], price, budgetUsd: 0.3 },
      manager: { members: ['capped'], price },
      capped: { price, budgetUsd: 0.2 },
      terse: { maxContextCharacters: 300, price },
      ...Object.fromEntries(LIMITS.map((limit) => [`last${limit}`, { maxContextMessages: limit, price }])),
    },
    extra: 'config.redact = { patterns: [/ACME-\\d+/] };',
  },
});

const ask = (member, steps) => call(member, { task: stack.world.script(steps) });
const offered = (prompt) => stack.world.requestsFor(prompt)[0].tools?.map((tool) => tool.function.name);
const dataOf = async (thread, type) => (await stack.events(thread, type)).map(({ data }) => data);
const forever = () => [call('search')];

beforeEach(() => (stack.world.handlers = {}));

describe('grants', () => {
  test('only granted tools are offered and run, by members too, and the next thread is free again', async () => {
    const member = ask('helper', [[call('search'), call('send_mail')], 'Tried.']);
    const tools = ['helper', 'send-mail'];
    const { thread, prompt } = await stack.play([[call('search'), call('made_up')], [member], 'Done.'], {
      tools,
    });

    expect([offered(prompt), offered(member.args.task)]).toEqual([['send_mail', 'helper'], ['send_mail']]);
    expect(stack.world.runsIn(thread).map(({ name }) => name)).toEqual(['send_mail']);
    expect((await dataOf(thread, 'ActionFailed')).map(({ reason }) => reason)).toEqual(
      Array(3).fill('not_permitted'),
    );
    expect(offered((await stack.play(['Free.'], { thread })).prompt)).toHaveLength(4);
    // Providers refuse an empty list.
    expect(offered((await stack.play(['None.'], { tools: [] })).prompt)).toBeUndefined();
  });
});

describe('budgets', () => {
  test('a thread ends before the model call that follows its budget, with an exact total', async () => {
    const { thread, prompt } = await stack.play(forever, { agent: 'thrifty' });
    expect(await dataOf(thread, 'ThreadFailed')).toMatchObject([
      { reason: 'budget_exceeded', cost_usd: '0.3' },
    ]);
    expect(stack.world.requestsFor(prompt)).toHaveLength(3);
  });

  test("members count towards it, and a member's call that was under way is still recorded", async () => {
    const answer = latch();
    const slow = ask('helper', [() => answer]);
    const busy = ask('helper', () =>
      until(() => stack.world.requestsFor(slow.args.task).length).then(forever),
    );
    const { thread } = await stack.send([[slow, busy], 'Unreached.'], { agent: 'thrifty' });
    await stack.eventOf(thread, 'ActionFailed');
    answer.open('Late.');
    await stack.settled(thread);
    expect(await dataOf(thread, 'ThreadFailed')).toMatchObject([
      { reason: 'budget_exceeded', cost_usd: '0.4' },
    ]);
  });

  test("a member's own budget ends only its run", async () => {
    const { thread } = await stack.play([[ask('capped', forever)], 'Done.'], { agent: 'manager' });
    expect(await dataOf(thread, 'ActionFailed')).toMatchObject([
      { error: expect.stringContaining('"capped" has spent $0.2') },
    ]);
    expect(await dataOf(thread, 'ThreadCompleted')).toMatchObject([{ response: 'Done.', cost_usd: '0.4' }]);
  });

  test('a step with no reported usage has no cost, so a budget cannot go on', async () => {
    const unmetered = (_, response) => {
      const delta = { tool_calls: [{ index: 0, id: 'c', function: { name: 'search', arguments: '{}' } }] };
      response.end(`data: ${JSON.stringify({ choices: [{ delta, finish_reason: 'tool_calls' }] })}\n\n`);
    };
    const { thread } = await stack.play([unmetered], { agent: 'thrifty' });
    expect(await dataOf(thread, 'ThreadFailed')).toMatchObject([
      { reason: 'budget_exceeded', cost_usd: null },
    ]);
  });
});

describe('context', () => {
  test('fault 9: for every limit, whole turns are sent, so a call and its result stay or go together', async () => {
    // On the wire these turns have 5, 2 and 4 messages, and the last request adds 3.
    const earlier = () => [
      [[call('search'), call('search')], 'One.'],
      ['Two.'],
      [[call('search')], 'Three.'],
    ];
    const sent = LIMITS.map(async (limit) => {
      const thread = await stack.newThread();
      for (const steps of earlier()) await stack.send(steps, { thread });
      const { prompt } = await stack.play([[call('search')], 'Four.'], { thread, agent: `last${limit}` });
      const { messages } = stack.world.requestsFor(prompt)[1];
      expect(messages[0].role).toBe('user');
      expect(messages.flatMap((message) => message.tool_call_id ?? [])).toEqual(
        messages.flatMap((message) => message.tool_calls?.map(({ id }) => id) ?? []),
      );
      return messages.length;
    });
    expect(await Promise.all(sent)).toEqual([3, 3, 3, 3, 3, 3, 7, 7, 9, 9, 9, 9, 9, 14]);
  });

  test('a limit on size drops the oldest turns', async () => {
    const { thread } = await stack.send(['long '.repeat(50)]);
    const kept = await stack.send(['Short.'], { thread });
    const { prompt } = await stack.play(['Done.'], { thread, agent: 'terse' });
    expect(stack.world.requestsFor(prompt)[0].messages.map(({ content }) => content)).toEqual([
      kept.prompt,
      'Short.',
      prompt,
    ]);
  });
});

test('secrets reach neither the log, a stored body nor the model, from outputs, errors or late results', async () => {
  const secrets = `postgres://app:hunter2@db the-provider-key ACME-42 ghp_${'x1'.repeat(18)}`;
  const redacted = 'postgres://app:[REDACTED]@db [REDACTED] [REDACTED] [REDACTED]';
  const late = latch();
  stack.world.handlers = {
    search: () => `${secrets}\n`.repeat(2000),
    send_mail: () => Promise.reject(new Error(secrets)),
    slow: () => late,
  };
  const { thread, prompt } = await stack.play([[call('search'), call('send_mail'), call('slow')], 'Done.']);
  late.open(secrets);

  expect((await stack.eventOf(thread, 'ActionResultLate')).data.output).toBe(redacted);
  expect((await dataOf(thread, 'ActionFailed')).map(({ error }) => error)).toContain(redacted);
  const [{ output_ref }] = await dataOf(thread, 'ActionExecuted');
  expect(await stack.log.bodies.get(output_ref)).toBe(`${redacted}\n`.repeat(2000));
  expect(JSON.stringify([await stack.events(thread), stack.world.requestsFor(prompt)])).not.toContain(
    'hunter2',
  );
});
