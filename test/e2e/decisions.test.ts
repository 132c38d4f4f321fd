import { randomUUID } from 'node:crypto';
import { useSignIn } from '../support/identity-provider';
import { Link } from '../support/link';
import { json } from '../support/operations';
import { clientOf } from '../support/sse';
import { until } from '../support/until';
import { call } from '../support/world';

const stack = useSignIn({
  config: {
    tools: { refund: { approval: true }, mail: { approval: true }, wire: { approvers: ['supervisor'] } },
    agents: { default: { members: ['clerk'] }, clerk: {} },
  },
});

const always = (gate) => stack.resolve(gate, 'approved', { always: true });
const allowedIn = async (thread) => (await clientOf(stack).state(thread)).always_allowed ?? [];

describe('"always"', () => {
  test('after a plain approval is refused, and a repeat of one that holds succeeds', async () => {
    const { thread } = await stack.send([[call('refund')], [call('refund')], 'Done.']);
    const [first] = await stack.openGates(thread);
    await stack.resolve(first, 'approved');
    expect(await always(first)).toMatchObject({
      status: 409,
      body: expect.stringContaining('this call only'),
    });

    const [second] = await stack.openGates(thread);
    const answers = [await always(second), await always(second), await always(first)];
    expect(answers.map(({ status }) => status)).toEqual([200, 200, 200]);
    expect(await allowedIn(thread)).toEqual([
      { gate_id: second.request_id, agent: 'default', tool_name: 'refund', allowed_by: 'admin' },
    ]);
  });

  test('is withdrawn for one tool, however often it was given, also with no engine and after a rebuild', async () => {
    const client = clientOf(stack);
    const { thread } = await stack.send([[call('refund'), call('refund'), call('mail')], 'Done.']);
    const gates = await stack.openGates(thread, 3);
    for (const gate of gates) await always(gate);
    await stack.settled(thread);
    const { request_id: gateId } = gates.find(({ tool_name }) => tool_name === 'refund');
    const path = `/api/conversations/${thread}/always/${gateId}`;
    expect((await stack.signIn().http('DELETE', path)).status).toBe(404);

    await stack.engine.stop();
    const counts = [await client.withdrawAlways(thread, gateId), await client.withdrawAlways(thread, gateId)];
    await stack.run('engine');
    expect(counts).toEqual([{ count: 2 }, { count: 0 }]);
    await json(stack, ['rebuild']);
    expect(await allowedIn(thread)).toMatchObject([{ tool_name: 'mail' }]);

    await stack.send([[call('mail')], [call('refund')]], { thread });
    expect(await stack.openGates(thread)).toMatchObject([{ tool_name: 'refund' }]);
    expect(stack.world.runsIn(thread)).toHaveLength(4);
  });

  test('is withdrawn while the database cannot be reached', async () => {
    const { thread } = await stack.send([[call('refund')], 'Done.']);
    const [gate] = await stack.openGates(thread);
    await always(gate);
    await stack.settled(thread);

    const link = await Link.to(stack.env.DATABASE_URL);
    await stack.withGateway({ DATABASE_URL: link.url }, async (cutOff) => {
      link.close();
      expect(await clientOf(cutOff).withdrawAlways(thread, gate.request_id)).toEqual({ count: 1 });
    });
    await stack.send([[call('refund')]], { thread });
    await stack.openGates(thread);
    expect(stack.world.runsIn(thread)).toHaveLength(1);
  });

  test('is withdrawn once, and only where it was given, though no projector has seen it', async () => {
    await stack.projector.stop();
    try {
      const task = stack.world.script([[call('refund')], 'Sent.']);
      const calls = [call('refund'), call('refund'), call('refund'), call('mail'), call('clerk', { task })];
      const { thread } = await stack.send([calls, 'Done.']);
      const gates = await until(async () => {
        const paused = (await stack.events(thread, 'GatePaused')).map(({ data }) => data);
        return paused.length === 5 && paused;
      });
      const refunds = gates.filter(
        ({ agent, action_name }) => agent === 'default' && action_name === 'refund',
      );
      const [plain, ...forAlways] = refunds.map(({ gate_id }) => gate_id);
      for (const { gate_id } of gates)
        await stack.resolve({ request_id: gate_id }, 'approved', {
          thread_id: thread,
          always: gate_id !== plain,
        });

      const withdraw = async (gateId) =>
        (await stack.http('DELETE', `/api/conversations/${thread}/always/${gateId}`)).body.count;
      expect([await withdraw(plain), await withdraw(randomUUID())]).toEqual([0, 0]);
      expect((await Promise.all([...forAlways, ...forAlways].map(withdraw))).sort()).toEqual([0, 0, 0, 2]);
      expect(await stack.events(thread, 'AlwaysWithdrawn')).toMatchObject([
        { data: { gate_ids: forAlways } },
      ]);
    } finally {
      await stack.run('projector');
    }
  });

  test('stops holding within a turn that is under way', async () => {
    const { thread } = await stack.send([
      [call('refund')],
      async () => {
        await clientOf(stack).withdrawAlways(thread, gate.request_id);
        return [call('refund', { again: true })];
      },
    ]);
    const [gate] = await stack.openGates(thread);
    await always(gate);
    const [next] = await stack.openGates(thread);
    expect([JSON.parse(next.parameters), stack.world.runsIn(thread).length]).toEqual([{ again: true }, 1]);
  });
});

describe('one gate', () => {
  test('says how it closed, to the loser of a race too, before the tables know', async () => {
    const client = clientOf(stack);
    const { thread } = await stack.send([[call('refund', { amount: 500 })], 'Done.']);
    const [gate] = await stack.openGates(thread);
    expect((await client.gate(gate.request_id)).decision).toBeUndefined();

    await stack.projector.stop();
    try {
      await stack.resolve(gate, 'approved', { arguments: { amount: 5 }, reason: 'Only postage' });
      expect((await stack.resolve(gate, 'denied')).status).toBe(409);
      const { decision } = await client.gate(gate.request_id);
      expect(decision).toMatchObject({
        resolution: 'approved',
        resolved_by: 'admin',
        reason: 'Only postage',
      });
      expect([decision.asked_parameters, decision.edited_parameters].map((text) => JSON.parse(text))).toEqual(
        [{ amount: 500 }, { amount: 5 }],
      );
    } finally {
      await stack.run('projector');
    }
  });

  test("keeps an approver's reason from the customer, and the conversation from the approver once it has closed", async () => {
    const customer = stack.signIn({ sub: 'kim', tenant: 'acme' });
    const boss = stack.signIn({ sub: 'boss', tenant: 'acme', roles: ['supervisor'] });
    const { thread } = await customer.send([[call('wire')], 'Sorry.'], { prompt: 'Wire it' });
    const [gate] = await customer.openGates(thread);
    const read = (caller) => caller.http('GET', `/api/gates/${gate.request_id}`);
    const offered = (await read(boss)).body;
    expect(offered).toMatchObject({ user_id: 'kim', tenant: 'acme', may_decide: true });
    expect([offered.title, offered.messages]).toEqual([undefined, [{ role: 'user', content: 'Wire it' }]]);

    await boss.resolve(gate, 'denied', { reason: 'Looks like fraud' });
    await customer.settled(thread);
    const [own, approvers] = [(await read(customer)).body, (await read(boss)).body];
    expect(own.decision).toEqual({ resolution: 'denied', resolved_by: 'boss' });
    expect([approvers.decision.reason, approvers.messages]).toEqual(['Looks like fraud', undefined]);
    expect(JSON.stringify(await customer.ok('GET', `/api/conversations/${thread}/state`))).not.toContain(
      'fraud',
    );

    const strangers = [
      stack.signIn({ tenant: 'acme' }),
      stack.signIn({ tenant: 'other', roles: ['supervisor'] }),
    ];
    for (const stranger of strangers) expect((await read(stranger)).status).toBe(404);
    expect((await stack.http('GET', `/api/gates/${randomUUID()}`)).status).toBe(404);
  });
});
