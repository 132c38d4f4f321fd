import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { recordTurn } from '@threadlog/sdk';
import { image, png } from '../support/files';
import { useReplay } from '../support/replay';
import { useStack } from '../support/stack';
import { call } from '../support/world';

const price = { input: 1000, output: 2000 };
const config = {
  tools: {
    look: {},
    pay: {},
    fail: {},
    refund: { approval: true },
    ask: { wait: 'client' },
    job: { wait: 'callback' },
  },
  agents: { default: { price, members: ['clerk'] }, clerk: { price } },
};
const stack = useStack({ config, env: { THREADLOG_RATE_LIMIT: '0' } });
const replay = useReplay(stack, config);

beforeAll(() => {
  let looks = 0;
  stack.world.handlers.look = ({ large }) => (large ? 'x'.repeat(100_000) : `look ${++looks}`);
  stack.world.handlers.fail = () => Promise.reject(new Error('No such order'));
});

const messagesFor = (world, prompt) => world.requestsFor(prompt).map(({ messages }) => messages);

/** Replays with the very steps that were played. The model must be sent what it was sent then. */
async function expectSameRequests(thread, prompts) {
  for (const prompt of prompts) replay.world.script(stack.world.scripts.get(prompt), prompt);
  const { end: lastSequence } = await stack.log.info();
  const report = await replay.json(['--conversation', thread, '--fail-on', 'text']);
  expect(report).toMatchObject({ code: 0, counts: { text_changed: 0, calls_changed: 0, failed: 0 } });
  for (const prompt of prompts)
    expect(messagesFor(replay.world, prompt)).toEqual(messagesFor(stack.world, prompt));
  expect((await stack.log.info()).end).toBe(lastSequence);
  return report;
}

describe('the model gets the history and the results as they were', () => {
  test('with repeated calls, a failure, a large output, a photo and a stopped turn before', async () => {
    const steps = [
      [call('look'), call('fail'), call('missing')],
      [call('look'), call('look', { large: true })],
      'Found.',
    ];
    const first = await stack.play(steps, { images: [image(png())] });
    const { thread } = first;
    await stack.send([[call('refund')]], { thread });
    await stack.openGates(thread);
    await stack.ok('POST', '/api/chat/stop', { thread_id: thread });
    const last = await stack.play([[call('pay', '{"broken')], 'Paid.'], { thread });

    const report = await expectSameRequests(thread, [first.prompt, last.prompt]);
    const totals = { usage: { input_tokens: 50, output_tokens: 25 }, cost_usd: '0.1' };
    expect(report).toMatchObject({
      counts: { same: 2 },
      before: totals,
      after: totals,
      not_replayed: 0,
      stopped_by: null,
    });
    expect(report.turns.map(({ turn_id }) => turn_id)).toEqual([first.turnId, last.turnId]);
  });

  test("with each gate's decision, edit and reason, and the results of calls that waited", async () => {
    const asked = [call('refund', { n: 1 }), call('refund', { n: 2 }), call('ask'), call('job')];
    const { thread, prompt } = await stack.send([asked, 'Done.']);
    const gates = await stack.openGates(thread, 2);
    await stack.waitingCalls(thread, 2);
    const queued = await stack.send(['Next.'], { thread });
    await stack.resolve(gates[0], 'approved', { arguments: { n: 5 }, reason: 'Only five' });
    await stack.resolve(gates[1], 'denied', { reason: 'Use the other card' });
    await stack.answer(thread, asked[2].id, { output: 'Size M' });
    await stack.callBack(
      stack.world.runsIn(thread).find(({ name }) => name === 'job'),
      { output: 'Shipped' },
    );
    await stack.settled(thread);

    await expectSameRequests(thread, [prompt, queued.prompt]);
    expect(JSON.stringify(replay.world.modelRequests)).toMatch(
      /Only five.*Use the other card.*Size M.*Shipped/,
    );
  });

  test('before and after an edit', async () => {
    const first = await stack.play([[call('pay')], 'Paid 500.']);
    const edited = await stack.play(['Paid 5.'], { thread: first.thread, replaces: first.turnId });
    await expectSameRequests(first.thread, [first.prompt, edited.prompt]);
  });

  test('even after an earlier turn has changed', async () => {
    const first = await stack.play([[call('look')], 'Old reply.']);
    const second = await stack.play(['Bye.'], { thread: first.thread });
    replay.world.script([[call('pay')]], first.prompt);
    expect(await replay.turn(second, ['Bye.'])).toMatchObject({ turn_id: second.turnId, outcome: 'same' });
    expect(messagesFor(replay.world, second.prompt)).toEqual(messagesFor(stack.world, second.prompt));
  });

  test("with the new config's instructions, made for the customer who asked", async () => {
    const ada = stack.actingFor('ada', { tenant: 'acme', roles: 'buyer', context: { plan: 'gold' } });
    const played = await ada.play(['Hello.']);
    const extra =
      'config.agents.default.instructions = (ctx) => [ctx.userId, ctx.tenant, ctx.roles, ctx.context.plan].join();';
    await replay.turn(played, ['Hello.'], { extra });
    expect(replay.world.modelRequests[0].messages[0]).toEqual({
      role: 'system',
      content: 'ada,acme,buyer,gold',
    });
  });
});

describe('a turn that looked up two orders, paid one and replied', () => {
  const [a, b] = [
    () => call('look', { id: 1, in: { x: 1.5, y: 'é' } }),
    () => call('look', '{"id":9007199254740993}'),
  ];
  const pay = (id = 1) => call('pay', { id });
  let played;
  beforeAll(async () => (played = await stack.play([[a(), b()], [pay()], 'Paid.'])));
  const named = (name, args) => ({ name, ...(args && { arguments: args }) });

  test.each([
    [
      'calls and keys in another order',
      [[b(), call('look', '{ "in": {"y":"\\u00e9", "x":15e-1}, "id": 1.0 }')], [pay()], 'Paid.'],
    ],
    ['parallel calls made one by one', [[b()], [a()], [pay()], 'Paid.']],
    ['space around the reply', [[a(), b()], [pay()], 'Paid.\n']],
  ])('is the same with %s', async (_name, steps) => {
    expect(await replay.turn(played, steps)).toMatchObject({ outcome: 'same', difference: null });
  });

  test.each([
    ['other arguments', [[a(), b()], [pay(2)]], named('pay', { id: 1 }), named('pay', { id: 2 })],
    ['a number as a string', [[a(), b()], [pay('1')]], named('pay'), named('pay', { id: '1' })],
    [
      'a last digit that a double would lose',
      [[a(), call('look', '{"id":9007199254740992}')]],
      named('look', '{"id":9007199254740993}'),
      named('look'),
    ],
    ['another tool', [[a(), b()], [call('refund', { id: 1 })]], named('pay'), named('refund')],
    ['a second payment', [[a(), b()], [pay()], [pay()]], null, named('pay')],
    ['a payment before the look', [[pay()]], named('look'), named('pay')],
    ['no payment', [[a(), b()], 'Paid.'], named('pay'), null],
  ])('has changed calls with %s, and ends there', async (_name, steps, before, after) => {
    expect(await replay.turn(played, steps)).toMatchObject({
      outcome: 'calls_changed',
      difference: { kind: 'call', agent: 'default', before, after },
    });
    expect(replay.world.modelRequests).toHaveLength(steps.length);
  });

  test('has changed text with another reply', async () => {
    expect(await replay.turn(played, [[a(), b()], [pay()], 'Settled.'])).toMatchObject({
      outcome: 'text_changed',
      difference: { kind: 'text', before: 'Paid.', after: 'Settled.' },
    });
  });

  test.each([
    ['a limit of the config', { agents: { default: { maxSteps: 1 } } }, 'maxSteps (1)'],
    ['its agent gone', { agents: { other: {} } }, 'The config has no agent "default"'],
  ])('has failed with %s', async (_name, changes, error) => {
    expect(await replay.turn(played, [[a(), b()]], changes)).toMatchObject({
      outcome: 'failed',
      difference: { kind: 'failure', error: expect.stringContaining(error) },
    });
  });

  test('runs with the agent that --as names', async () => {
    replay.world.script([[a(), b()], [pay()], 'Paid.'], played.prompt);
    const { turns } = await replay.json(['--conversation', played.thread, '--as', 'other'], {
      agents: { other: {} },
    });
    expect(turns).toMatchObject([{ outcome: 'same', agent: 'other' }]);
  });
});

describe('a member', () => {
  const task = 'Refund it';
  const refund = (order = 7) => call('refund', { order });
  let played;
  beforeAll(async () => {
    stack.world.script([[refund()], 'Refunded.'], task);
    played = await stack.send([[call('clerk', { task }), call('look')], 'Done.']);
    await stack.resolve((await stack.openGates(played.thread))[0], 'approved');
    await stack.settled(played.thread);
  });
  const withClerk = (steps, changes) => {
    replay.world.script(steps, task);
    return replay.turn(played, [[call('look'), call('clerk', { task })], 'Done.'], changes);
  };
  const refuse = (_body, response) => response.writeHead(400).end('{"error":{"message":"No such model"}}');

  test('is really run, through its gate', () => expectSameRequests(played.thread, [played.prompt, task]));

  test.each([
    ['calls_changed', [[refund(8)]], { kind: 'call', after: { arguments: { order: 8 } } }, 1],
    ['calls_changed', ['Refunded.'], { kind: 'call', before: { name: 'refund' }, after: null }, 1],
    ['text_changed', [[refund()], 'Sent.'], { kind: 'text', before: 'Refunded.', after: 'Sent.' }, 2],
    ['failed', [refuse], { kind: 'failure', error: expect.stringContaining('No such model') }, 1],
  ])('makes its turn %s', async (outcome, steps, difference, parentsSteps) => {
    expect(await withClerk(steps)).toMatchObject({ outcome, difference: { agent: 'clerk', ...difference } });
    expect(replay.world.requestsFor(played.prompt)).toHaveLength(parentsSteps);
  });

  test('that has become a tool gives its recorded answer, and does not run', async () => {
    const changes = { tools: { clerk: {} }, agents: { default: {} } };
    expect(await withClerk([], changes)).toMatchObject({ outcome: 'same' });
    expect(JSON.stringify(replay.world.modelRequests.at(-1))).toContain('Refunded.');
  });
});

test('a structured answer is compared as JSON', async () => {
  const played = await stack.play(['{"to": "sales", "urgent": true}']);
  const changes = { agents: { default: { output: { type: 'object' } } } };
  expect((await replay.turn(played, ['{"urgent":true,"to":"sales"}'], changes)).outcome).toBe('same');
  expect((await replay.turn(played, ['{"urgent":true,"to":"legal"}'], changes)).outcome).toBe('text_changed');
});

test("an MCP server's tool is offered to the model, and not called", async () => {
  const steps = [[call('echo', { message: 'hi' })], 'Done.'];
  const played = await stack.play(steps);
  const args = [require.resolve('@modelcontextprotocol/server-everything/dist/index.js')];
  const mcpServers = { everything: { command: process.execPath, args, include: ['echo'] } };
  expect((await replay.turn(played, steps, { tools: {}, agents: { default: { mcpServers } } })).outcome).toBe(
    'same',
  );
  const { tools, messages } = replay.world.modelRequests[1];
  expect(tools.map((tool) => tool.function.name)).toEqual(['echo']);
  expect(messages.at(-1).content).toBe('There is no tool named "echo".');
});

describe('turns that no engine ran', () => {
  const steps = (id) => [[call('weather', { id })], 'Sunny.'];
  async function expectReplayed(played) {
    expect(await replay.turn(played, steps(1))).toMatchObject({ outcome: 'same', agent: 'default' });
    expect(replay.world.modelRequests[1].messages.at(-1)).toMatchObject({ role: 'tool', content: '21 °C' });
    expect(await replay.turn(played, steps(2))).toMatchObject({ outcome: 'calls_changed' });
  }

  test('an imported one is run by the default agent', async () => {
    const prompt = randomUUID();
    const messages = [
      { role: 'user', content: prompt },
      { role: 'assistant', tool_calls: [{ id: 'c', function: { name: 'weather', arguments: '{"id":1}' } }] },
      { role: 'tool', tool_call_id: 'c', content: '21 °C' },
      { role: 'assistant', content: 'Sunny.' },
      { role: 'user', content: 'This has no reply, so it did not complete.' },
    ];
    writeFileSync(join(stack.dir, 'chat.json'), JSON.stringify(messages));
    const [thread] = JSON.parse((await stack.cli(['import', 'chat.json', '--json'])).stdout).conversations;
    await expectReplayed({ thread, prompt });
  });

  test('and so is a recorded one', async () => {
    const [thread, prompt] = [randomUUID(), randomUUID()];
    const turn = recordTurn({
      url: stack.gateway.url,
      token: stack.env.THREADLOG_TOKEN,
      conversationId: thread,
      message: prompt,
      agent: 'outside',
    });
    turn.onToolStart({ toolCallId: 'c', toolName: 'weather', toolArgs: { id: 1 } });
    turn.onToolEnd({ toolCallId: 'c', toolResult: '21 °C' });
    turn.onChunk('Sunny.');
    await turn.onDone();
    await expectReplayed({ thread, prompt });
  });
});
