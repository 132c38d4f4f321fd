import { readFileSync, statSync } from 'node:fs';
import { ForgetfulStack, withForgetfulStack } from '../support/lost-log';
import { json } from '../support/operations';
import { latch, until } from '../support/until';
import { chatOn } from '../support/use-chat';
import { call } from '../support/world';

const tools = {
  pay: {},
  refund: { approval: true },
  charge: { idempotent: true, parameters: { type: 'object', properties: { currency: { default: 'USD' } } } },
};
const config = { tools, agents: { default: { members: ['clerk'] }, clerk: {} } };

/** Sends a message whose model gives its first step only once `hold` opens, and other call ids each time. */
async function sendHeldUp(stack, hold, callsOf, options) {
  const sent = await stack.send([() => ({ hold, calls: callsOf() }), 'Done.'], options);
  await until(() => stack.world.requestsFor(sent.prompt).length > 0);
  return sent;
}

describe('after a restore', () => {
  const stack = new ForgetfulStack();
  const ran = ({ thread }) => stack.world.runsIn(thread).map(({ name }) => name);
  const keys = ({ thread }) => stack.world.runsIn(thread).map(({ idempotencyKey }) => idempotencyKey);
  const ada = () => stack.actingFor('ada', { tenant: 'acme' });
  let running,
    gated,
    toStop,
    charging,
    delegating,
    erased,
    hidden,
    always,
    mission,
    restored,
    listed,
    rebuilt;
  let isRestored = false;

  beforeAll(async () => {
    await stack.start({ config });
    const hold = latch();
    const atGate = async (asker) => {
      const sent = await asker.send([[call('refund', { usd: 80 })], 'Refunded.']);
      return { ...sent, gate: (await asker.openGates(sent.thread))[0] };
    };
    running = await sendHeldUp(stack, hold, () => [call('pay', { usd: 5 })]);
    await stack.send([() => [call('pay', { usd: 6 })], 'Paid too.'], { thread: running.thread });
    [gated, toStop, always] = [await atGate(ada()), await atGate(stack), await atGate(stack)];
    await stack.resolve(always.gate, 'approved', { always: true });
    await stack.settled(always.thread);
    charging = await sendHeldUp(stack, hold, () =>
      isRestored
        ? [
            call('charge', { usd: 1 }),
            call('charge', '{"to": "a", "usd": 5.0}'),
            call('charge', { usd: 5, to: 'a', currency: 'USD' }),
          ]
        : [call('charge', { usd: 5, to: 'a' }), call('charge', { usd: 5, to: 'a' })],
    );
    const task = stack.world.script([() => [call('charge', { usd: 5 })], 'Charged.']);
    delegating = await sendHeldUp(stack, hold, () => [call('clerk', { task })]);
    [erased, hidden] = [await stack.play(['A secret.']), await ada().play(['Hello.'])];
    const goal = stack.world.script([() => [call('pay')], 'Paid.']);
    mission = await stack.ok('POST', '/api/missions', { name: 'Rent', goal, cron: '0 9 1 1 *' });
    const soon = new Date(Date.now() + 8000);
    const cron = `${soon.getUTCSeconds()} ${soon.getUTCMinutes()} ${soon.getUTCHours()} * * *`;
    await stack.ok('PATCH', `/api/missions/${mission.id}`, { cron });
    await stack.backUp();

    hold.open();
    await ada().resolve(gated.gate, 'approved');
    await stack.ok('DELETE', `/api/conversations/${erased.thread}`);
    await ada().ok('DELETE', `/api/conversations/${hidden.thread}`);
    await stack.ok('DELETE', `/api/conversations/${always.thread}/always/${always.gate.request_id}`);
    await stack.eventOf(mission.id, 'ThreadCompleted');
    for (const thread of [running, gated, charging, delegating, always]
      .map(({ thread }) => thread)
      .concat(mission.id))
      await stack.settled(thread);

    restored = await stack.restore();
    isRestored = true;
    listed = { json: await stack.held(), text: (await stack.cli(['held'])).stdout };
    rebuilt = await json(stack, ['rebuild']);
    await stack.runServices();
  }, 240_000);
  afterAll(() => stack.stop());

  test('status and health count the held conversations, and the services are ready', async () => {
    expect(restored.held).toBe(5);
    expect((await stack.cli(['status'])).stdout).toContain('Held:        5 conversations');
    expect((await stack.ok('GET', '/api/status')).held).toBe(5);
    expect((await stack.ok('GET', '/api/health')).held).toBe(5);
    expect(await stack.engine.isReady()).toBe(true);
  });

  test('`held` lists them with what the tables know to have run', () => {
    const of = ({ thread }) => listed.json.find(({ conversation_id }) => conversation_id === thread);
    expect(of(gated)).toMatchObject({
      user_id: 'ada',
      tenant: 'acme',
      turn_ids: [gated.turnId],
      ran: [{ tool_name: 'refund', arguments: { usd: 80 }, outcome: 'succeeded', in_log: false }],
    });
    expect([of(running).turn_ids.length, of(running).ran.length, of(toStop).ran]).toEqual([2, 2, []]);
    expect(listed.text).toMatch(
      /ada of acme {2}1 open turn\n {2}refund {"usd":80}: succeeded at .*NOT IN THE LOG/,
    );
  });

  test('`rebuild` names each execution that it drops, and keeps them in a private file', () => {
    const { file, executions } = rebuilt.dropped;
    const names = ['charge', 'charge', 'charge', 'clerk', 'pay', 'pay', 'pay', 'refund'];
    expect(executions.map(({ tool_name }) => tool_name).sort()).toEqual(names);
    const rows = readFileSync(file, 'utf8').trim().split('\n').map(JSON.parse);
    expect(rows.map(({ call_id }) => call_id)).toEqual(executions.map(({ call_id }) => call_id));
    expect(rows).toContainEqual(
      expect.objectContaining({
        tool_name: 'refund',
        input_params: { usd: 80 },
        output_result: 'refund done',
      }),
    );
    expect(statSync(file).mode & 0o777).toBe(0o600);
  });

  test('a held gate cannot be approved, by any route, and new threads run', async () => {
    const refusal = { status: 409, body: expect.stringContaining('is held') };
    expect(await ada().resolve(gated.gate, 'approved')).toMatchObject(refusal);
    expect(await stack.resolve(gated.gate, 'approved', { arguments: { usd: 1 } })).toMatchObject(refusal);
    const { messages } = await stack.ok('GET', `/api/ai-sdk/chat/${toStop.thread}/messages`);
    const chat = chatOn(stack.gateway, toStop.thread, { messages });
    await chat.addToolApprovalResponse({ id: toStop.gate.request_id, approved: true });
    await until(() => chat.error?.message.includes('is held'));

    const { prompt, turnId, thread } = gated;
    const again = await ada().ok('POST', '/api/chat/send', {
      thread_id: thread,
      content: prompt,
      replaces: turnId,
    });
    expect(again.message_id).toBe(turnId);
    expect(ran(await stack.play([[call('pay')], 'Paid.']))).toEqual(['pay']);
    expect([ran(gated), ran(running)]).toEqual([['refund'], ['pay', 'pay']]);
  });

  test("a mission's tick that may have run is skipped", async () => {
    await until(async () =>
      (await stack.ok('GET', `/api/missions/${mission.id}`)).last_error?.includes('lost its end'),
    );
    expect(ran({ thread: mission.id })).toEqual(['pay']);
  });

  test('what the tables know to have been erased, deleted or withdrawn stays so', async () => {
    expect((await stack.events(erased.thread)).map(({ type }) => type)).toEqual(['ConversationErased']);
    expect((await ada().http('GET', `/api/chat/history?thread_id=${hidden.thread}`)).status).toBe(404);
    await stack.send([[call('refund', { usd: 1 })]], { thread: always.thread });
    expect(await stack.openGates(always.thread)).toHaveLength(1);
  });

  test('a held thread can be stopped, which ends its hold', async () => {
    await stack.ok('POST', '/api/chat/stop', { thread_id: toStop.thread });
    expect(await stack.settled(toStop.thread)).toMatchObject([{ state: 'Interrupted' }]);
    await until(async () => (await stack.ok('GET', '/api/status')).held === 4);
  });

  test('`held release` lets one go on, by its conversation or its turn', async () => {
    expect((await stack.cli(['held', 'release'])).code).toBe(2);
    expect(await stack.cli(['held', 'release', toStop.thread])).toMatchObject({ code: 1 });
    expect(await json(stack, ['held', 'release', gated.turnId])).toEqual({ released: [gated.thread] });
    expect((await ada().resolve(gated.gate, 'approved')).status).toBe(200);
    await stack.settled(gated.thread);
    // By now a thread that was not held would have been taken over.
    await json(stack, ['held', 'release', delegating.thread]);
    await stack.settled(delegating.thread);
    expect([ran(gated), ran(running)]).toEqual([Array(2).fill('refund'), Array(2).fill('pay')]);
  });

  test('a call that is made again has the same key, and equal calls each keep their own', async () => {
    expect((await json(stack, ['held', 'release', '--all'])).released).toHaveLength(2);
    await Promise.all([stack.settled(charging.thread), stack.settled(running.thread)]);
    const keysOfFive = stack.world
      .runsIn(charging.thread)
      .flatMap((run) => (run.args.usd === 5 ? run.idempotencyKey : []));
    expect(keysOfFive.slice(2).sort()).toEqual(keysOfFive.slice(0, 2).sort());
    expect([new Set(keysOfFive).size, new Set(keys(charging)).size]).toEqual([2, 3]);
    expect(keys(delegating)).toEqual(Array(2).fill(keys(delegating)[0]));

    await stack.play([[call('charge', { usd: 5, to: 'a' })], 'Again.'], { thread: charging.thread });
    expect(new Set(keys(charging)).size).toBe(4);
  });

  test('nothing is held once all are released, and the tables match the log', async () => {
    expect(await stack.held()).toEqual([]);
    await until(async () => !('held' in (await stack.ok('GET', '/api/health'))));
    expect(await json(stack, ['rebuild'])).not.toHaveProperty('dropped');
  });
});

test(
  'engines that run through a restore into an empty database start nothing of it',
  () =>
    withForgetfulStack({ config }, async (stack) => {
      const hold = latch();
      const { thread } = await sendHeldUp(stack, hold, () => [call('pay')]);
      await stack.engine.kill('SIGTERM');
      await stack.backUp();
      hold.open();
      await stack.restore(async () => {
        await stack.sql('DROP SCHEMA public CASCADE; CREATE SCHEMA public');
        await stack.runServices();
      });
      await until(() => stack.play([[call('pay')], 'New.']));
      expect(await stack.held()).toMatchObject([{ conversation_id: thread, ran: [] }]);
      expect(stack.world.runsIn(thread)).toEqual([]);

      await json(stack, ['held', 'release', thread]);
      expect(await stack.settled(thread)).toMatchObject([{ response: 'Done.' }]);
    }),
  180_000,
);

test(
  'a rebuild that cannot keep what it would drop changes nothing',
  () =>
    withForgetfulStack({ config }, async (stack) => {
      await stack.play(['Kept.']);
      await stack.backUp();
      await stack.play([[call('pay')], 'Paid.']);
      await stack.restore();
      expect(await stack.cli(['rebuild', '--dropped', 'missing/dropped.jsonl'])).toMatchObject({
        code: 1,
        stderr: expect.stringContaining('Nothing was changed'),
      });
      expect(await stack.sql('SELECT tool_name FROM tool_executions')).toEqual([{ tool_name: 'pay' }]);
      expect((await stack.cli(['rebuild', '--dropped', 'dropped.jsonl'])).stdout).toMatch(
        /^dropped pay call_\w+ of [\w-]+: succeeded at .*\nKept 1 execution .*dropped\.jsonl\./,
      );
    }),
  180_000,
);
