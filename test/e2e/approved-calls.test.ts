import { randomUUID } from 'node:crypto';
import { pathToFileURL } from 'node:url';
import { HttpAgent } from '@ag-ui/client';
import { TOKEN, useStack } from '../support/stack';
import { never, until } from '../support/until';
import { call } from '../support/world';

/** With DEPLOYED set, it is the config after a deploy. */
const extra = `
  import { z } from '${pathToFileURL(require.resolve('zod'))}';
  const [before, after] = [!process.env.DEPLOYED, Boolean(process.env.DEPLOYED)];
  const amount = z.number();
  const gated = (shape, options) => ({ approval: true, parameters: z.object(shape), ...options });
  const closing = { account: z.string().optional(), retain: z.boolean().default(false) };
  config.agents.default.tools = mapValues({
    close: gated(closing),
    closeNow: gated(closing, { approval: false }),
    inCents: gated({ amount: amount.transform((dollars) => dollars * 100), note: z.string().optional() }),
    dated: gated({ on: z.string().transform((day) => new Date(day)) }),
    stamped: gated({
      amount: amount.transform((dollars) => dollars * 100),
      id: z.string().default(() => crypto.randomUUID()),
      at: z.number().default(() => Date.now()),
    }),
    unchanged: gated({ amount }, { version: 1 }),
    [before ? 'renamed' : 'renamedNow']: gated({ amount }),
    stricter: gated({ amount: before ? amount : amount.max(100) }),
    newDefault: gated({ amount, currency: z.string().default(before ? 'USD' : 'EUR') }),
    newField: gated({ amount, ...(after && { currency: z.string().default('EUR') }) }),
    converted: gated({ amount: before ? amount : amount.transform((dollars) => dollars * 100) }),
    versioned: gated({ amount }, { version: before ? 1 : 2 }),
    firstVersion: gated({ amount }, { version: before ? undefined : 'dollars' }),
    otherRole: gated({ amount }, { approvers: [before ? 'supervisor' : 'finance'] }),
    retried: gated({ amount }, { approval: false, idempotent: true, version: before ? 1 : 2 }),
    retriedWithId: gated({ id: z.string().default(() => crypto.randomUUID()) }, { approval: false, idempotent: true }),
  }, tool);`;

const stack = useStack({ config: { extra } });
const ranWith = (thread) => stack.world.runsIn(thread).map(({ args }) => args);
const toldOf = (prompt) => stack.world.requestsFor(prompt).at(-1).messages.at(-1).content;

async function ask(name, args, asker = stack) {
  const sent = await asker.send([[call(name, args)], 'Done.']);
  const [gate] = await asker.openGates(sent.thread);
  return { ...sent, gate };
}

/** The arguments of a conversation's one call, in every place that has them. */
async function shownArguments(thread) {
  const { turns } = await stack.ok('GET', `/api/conversations/${thread}/state`);
  const { items } = await stack.ok('GET', `/api/conversations/${thread}/tool-executions`);
  const { messages } = await stack.ok('GET', `/api/ai-sdk/chat/${thread}/messages`);
  const started = await stack.events(thread, 'ActionStarted');
  return [
    turns[0].executions[0].input_params,
    messages[1].parts.find(({ input }) => input).input,
    ...items.map(({ input_params }) => input_params),
    ...started.map(({ data }) => data.arguments),
  ];
}

describe('what the tool gets', () => {
  test("is in its gate, its events and every view, and the model's own text stays in its step", async () => {
    const { thread, prompt, gate } = await ask('close', '{"keepData": true}');
    expect(JSON.parse(gate.parameters)).toEqual({ retain: false });
    expect(await shownArguments(thread)).toEqual(Array(2).fill({ retain: false }));

    await stack.resolve(gate, 'approved');
    await stack.settled(thread);
    expect([...ranWith(thread), ...(await shownArguments(thread))]).toEqual(Array(5).fill({ retain: false }));
    const [asked] = stack.world.requestsFor(prompt)[1].messages.at(-2).tool_calls;
    const [logged] = (await stack.eventOf(thread, 'StepCompleted')).data.calls;
    expect([asked.function.arguments, logged.arguments_text]).toEqual(Array(2).fill('{"keepData": true}'));
    const { turns } = await stack.ok('GET', `/api/conversations/${thread}/state`);
    expect(turns[0].executions[0].decision).toEqual({ resolution: 'approved', resolved_by: 'admin' });
  });

  test('is shown for a call without a gate, and for one that was denied', async () => {
    const ungated = await stack.play([[call('closeNow', { keepData: true })], 'Done.']);
    const denied = await ask('close', { keepData: true });
    await stack.resolve(denied.gate, 'denied');
    await stack.settled(denied.thread);
    const shown = [...(await shownArguments(ungated.thread)), ...(await shownArguments(denied.thread))];
    expect(shown).toEqual(Array(7).fill({ retain: false }));
  });

  test('reaches an AG-UI client once', async () => {
    const headers = { authorization: `Bearer ${TOKEN}` };
    const agent = new HttpAgent({ url: `${stack.gateway.url}/api/ag-ui`, threadId: randomUUID(), headers });
    const content = stack.world.script([[call('closeNow', { keepData: true })], 'Done.']);
    agent.addMessage({ id: randomUUID(), role: 'user', content });
    const deltas = [];
    await agent.runAgent({}, { onToolCallArgsEvent: ({ event }) => void deltas.push(event.delta) });
    expect(deltas).toEqual(['{"retain":false}']);
  });

  test.each([
    ['inCents', { amount: 5 }, { amount: 500 }],
    ['dated', { on: '2027-03-01' }, { on: '2027-03-01T00:00:00.000Z' }],
    ['stamped', { amount: 5 }, { amount: 500, id: expect.any(String), at: expect.any(Number) }],
  ])(
    'is what was shown, converted once and with the values that its schema made up: %s',
    async (name, args, shown) => {
      const { thread, gate } = await ask(name, args);
      expect(JSON.parse(gate.parameters)).toEqual(shown);
      expect((await stack.resolve(gate, 'approved')).status).toBe(200);
      await stack.settled(thread);
      expect(ranWith(thread)).toEqual([JSON.parse(gate.parameters)]);
    },
  );
});

describe("an approver's edit", () => {
  test('is stored with the defaults that it gets, and may be repeated', async () => {
    const { thread, gate } = await ask('close', { account: 'a', retain: true });
    const approve = async () =>
      (await stack.resolve(gate, 'approved', { arguments: { account: 'b' } })).status;
    expect([await approve(), await approve()]).toEqual([200, 200]);
    await stack.settled(thread);
    const { data } = await stack.eventOf(thread, 'GateResolved');
    const everywhere = [data.arguments, ...ranWith(thread), ...(await shownArguments(thread))];
    expect(everywhere).toEqual(Array(6).fill({ account: 'b', retain: false }));
  });

  test('is refused if the schema would change or drop a value, and leaves the others as they were shown', async () => {
    const { thread, gate } = await ask('inCents', { amount: 5 });
    const approve = (edit) => stack.resolve(gate, 'approved', { arguments: edit });
    expect(await approve({ amount: 400 })).toMatchObject({
      status: 400,
      body: expect.stringContaining('40000'),
    });
    expect((await approve({ amount: 500, nite: 'Checked' })).status).toBe(400);
    expect((await approve({ amount: 500, note: 'Checked' })).status).toBe(200);
    await stack.settled(thread);
    expect(ranWith(thread)).toEqual([{ amount: 500, note: 'Checked' }]);
  });
});

describe('after a deploy', () => {
  const CHANGES = [
    ['renamed', 'the tool "renamed" no longer exists'],
    ['stricter', 'no longer takes these arguments'],
    ['newDefault', 'reads these arguments differently'],
    ['newField', 'reads these arguments differently'],
    ['converted', 'reads these arguments differently'],
    ['versioned', 'version has changed from 1 to 2'],
    ['firstVersion', 'version has changed from none to dollars'],
  ];
  const open = {};

  beforeAll(async () => {
    for (const name of [...CHANGES.map(([name]) => name), 'unchanged', 'stamped'])
      open[name] = await ask(name, { amount: 500 });
    open.edited = await ask('versioned', { amount: 500 });
    open.otherRole = await ask('otherRole', { amount: 500 }, stack.actingFor('ada', { tenant: 'acme' }));
    open.always = await ask('versioned', { amount: 1 });
    await stack.resolve(open.always.gate, 'approved', { always: true });
    await stack.settled(open.always.thread);

    const { handlers } = stack.world;
    handlers.retried = handlers.retriedWithId = never;
    open.retried = await stack.send([[call('retried', { amount: 500 })], 'Done.']);
    open.retriedWithId = await stack.send([[call('retriedWithId')], 'Done.']);
    await until(() => [open.retried, open.retriedWithId].every(({ thread }) => ranWith(thread).length === 1));
    await stack.engine.stop();
    handlers.retried = handlers.retriedWithId = undefined;
    await stack.run('engine', { DEPLOYED: '1' });
  });

  test.each(CHANGES)(
    'a call to the tool %s is a 409, does not run, and is to be made anew',
    async (name, cause) => {
      const { thread, prompt, gate } = open[name];
      const refusal = { status: 409, body: expect.stringContaining(cause) };
      expect(await stack.resolve(gate, 'approved')).toMatchObject(refusal);
      await stack.settled(thread);
      expect(await stack.resolve(gate, 'approved')).toMatchObject(refusal);
      expect(ranWith(thread)).toEqual([]);
      expect(toldOf(prompt)).toMatch(new RegExp(`${cause}.*make the call anew`));
      expect((await stack.ok('GET', `/api/gates/${gate.request_id}`)).decision).toEqual({
        resolution: 'cancelled',
        resolved_by: null,
        outdated: expect.stringContaining(cause),
      });
    },
  );

  test('neither an edit nor a role that the tool no longer names gets a call through', async () => {
    const supervisor = stack.actingFor('sam', { tenant: 'acme', roles: 'supervisor' });
    expect((await supervisor.resolve(open.otherRole.gate, 'approved')).status).toBe(409);
    expect((await stack.resolve(open.edited.gate, 'approved', { arguments: { amount: 400 } })).status).toBe(
      409,
    );
    for (const { thread } of [open.otherRole, open.edited]) {
      await stack.settled(thread);
      expect(ranWith(thread)).toEqual([]);
    }
  });

  test.each(['unchanged', 'stamped'])('a call to the tool %s runs as it was shown', async (name) => {
    const { thread, gate } = open[name];
    expect((await stack.resolve(gate, 'approved')).status).toBe(200);
    await stack.settled(thread);
    expect(ranWith(thread)).toEqual([JSON.parse(gate.parameters)]);
  });

  test('an "always" does not clear another version', async () => {
    const { thread } = await stack.send([[call('versioned', { amount: 500 })], 'Done.'], {
      thread: open.always.thread,
    });
    expect(await stack.openGates(thread)).toMatchObject([{ parameters: '{"amount":500}' }]);
  });

  test('an idempotent call is started again with the same arguments, and never under another version', async () => {
    await Promise.all([stack.settled(open.retried.thread), stack.settled(open.retriedWithId.thread)]);
    const [first, second] = ranWith(open.retriedWithId.thread);
    expect(second).toEqual(first);
    expect(ranWith(open.retried.thread)).toHaveLength(1);
    expect((await stack.eventOf(open.retried.thread, 'ActionFailed')).data.reason).toBe('outcome_unknown');
  });
});

test('a call is not run by an engine with another version than the engine that took its approval', async () => {
  const { thread, prompt, gate } = await ask('versioned', { amount: 500 });
  await stack.engine.stop();
  const head = await stack.log.head(thread);
  const { call_id, tool_name: action_name, request_id: gate_id } = gate;
  const data = { gate_id, call_id, action_name, resolution: 'approved', resolved_by: 'admin' };
  await stack.log.append({
    conversationId: thread,
    userId: 'admin',
    after: { version: head.event.version, cursor: head.cursor },
    draft: { type: 'GateResolved', turnid: head.event.turnid, data },
    source: 'engine',
  });
  await stack.run('engine');
  await stack.settled(thread);
  expect([ranWith(thread), toldOf(prompt)]).toEqual([[], expect.stringContaining('changed from 2 to 1')]);
});
