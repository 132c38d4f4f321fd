import { setTimeout as sleep } from 'node:timers/promises';
import { clientOf, collect } from '../support/sse';
import { useStack } from '../support/stack';
import { never, until } from '../support/until';
import { call } from '../support/world';

const TIMEOUT_MS = 1500;
const stack = useStack({
  config: {
    tools: { stuck: {}, pay: { approval: true } },
    agents: {
      default: { members: ['clerk', 'hasty'] },
      clerk: {},
      hasty: { timeoutMs: TIMEOUT_MS, members: ['clerk'] },
      serial: { maxParallel: 1, members: ['clerk'] },
    },
  },
});
beforeAll(() => (stack.world.handlers.stuck = never));

const delegate = (member, steps) => call(member, { task: stack.world.script(steps) });
const lastTurn = async (thread) => (await clientOf(stack).state(thread)).turns.at(-1);

describe('a stop', () => {
  test('keeps what a member was writing, for a reader who missed it too', async () => {
    const client = clientOf(stack);
    const thread = await stack.newThread();
    const prompt = stack.world.script([[delegate('clerk', [{ text: 'Half way', hold: never() }])]]);
    for await (const { data } of client.sendAndStream(thread, prompt))
      if (data.content_chunk?.endsWith('way')) await client.stop(thread);

    const turn = await lastTurn(thread);
    expect(turn).toMatchObject({ state: 'stopped', steps: [{ status: 'failed', prediction: 'Half way' }] });
    const chunks = (await collect(client.flat(thread, turn.id))).filter(({ type }) => type === 'chunk');
    expect(chunks).toMatchObject([{ nodeId: 'clerk', chunk: 'Half way' }]);
  });

  test('before an edited call has run leaves the approved arguments in the tables, the export and the context', async () => {
    const calls = [call('pay', { usd: 1000 }), call('stuck')];
    const { thread } = await stack.send([calls], { agent: 'serial' });
    await until(() => stack.world.runsIn(thread).length === 1);
    await stack.resolve((await stack.openGates(thread))[0], 'approved', { arguments: { usd: 17 } });
    expect((await lastTurn(thread)).executions[0]).toMatchObject({
      status: 'waiting',
      input_params: { usd: 17 },
    });
    await clientOf(stack).stop(thread);
    const { prompt } = await stack.play(['Next.'], { thread });

    const [pay] = (await clientOf(stack).executions({ threadId: thread })).items;
    expect(pay).toMatchObject({ tool_name: 'pay', started_at: null, input_params: { usd: 17 } });
    const exported = JSON.parse((await stack.cli(['export', thread])).stdout);
    for (const { messages } of [exported, stack.world.requestsFor(prompt)[0]])
      expect(messages[1].tool_calls[0].function.arguments).toBe('{"usd":17}');
  });
});

describe("an agent's timeoutMs", () => {
  test('fails a thread whose model is stuck, with its text so far', async () => {
    const { thread } = await stack.play([{ text: 'So far', hold: never() }], { agent: 'hasty' });
    expect(await lastTurn(thread)).toMatchObject({
      state: 'failed',
      reason: 'timeout',
      response: 'So far',
      error: expect.stringContaining('timeoutMs (1500)'),
    });
  });

  test("ends a member's run with all that is under it, and its parent goes on", async () => {
    const under = [call('stuck'), delegate('clerk', [[call('stuck')]])];
    const { thread, turn } = await stack.play([[delegate('hasty', [under])], 'It timed out.']);

    expect(turn.response).toBe('It timed out.');
    const ended = (await lastTurn(thread)).executions.map((one) => `${one.tool_name} ${one.failure_reason}`);
    expect(ended).toEqual(['hasty timeout', 'stuck timeout', 'clerk timeout', 'stuck timeout']);
    await until(() => stack.world.runsIn(thread).filter(({ aborted }) => aborted).length === 2);
  });

  test("aborts a member's model call", async () => {
    let isAborted = false;
    const stuck = (_body, response) => (response.on('close', () => (isAborted = true)), never());
    const { turn } = await stack.play([
      [delegate('hasty', [stuck])],
      () => until(() => isAborted && 'Gone.'),
    ]);
    expect(turn).toMatchObject({
      response: 'Gone.',
      tool_calls: [{ error: expect.stringContaining('timeoutMs') }],
    });
  });

  test('does not count the wait for an approval', async () => {
    const { thread } = await stack.send([[delegate('clerk', [[call('pay')], 'Paid.'])], 'Done.'], {
      agent: 'hasty',
    });
    const [gate] = await stack.openGates(thread);
    // The passing of the time is what is tested.
    await sleep(TIMEOUT_MS);
    await stack.resolve(gate, 'approved');
    expect(await stack.settled(thread)).toMatchObject([{ response: 'Done.' }]);
  });
});
