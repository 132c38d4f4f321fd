import { randomUUID } from 'node:crypto';
import { useSignIn } from '../support/identity-provider';
import { json } from '../support/operations';
import { openStream } from '../support/sse';
import { withStack } from '../support/stack';
import { until } from '../support/until';
import { chatOn, outline } from '../support/use-chat';
import { call } from '../support/world';

const parameters = { type: 'object', properties: { amount: { type: 'number' } } };
const stack = useSignIn({
  apart: ['engine'],
  config: {
    tools: { refund: { parameters, approvers: ['supervisor', 'finance'] }, note: { approval: true } },
    agents: { default: { members: ['clerk'] }, clerk: {} },
    extra: `config.agents.default.tools.credit = tool('credit', {
      approvers: ['supervisor'],
      approval: ({ amount }, { context }) => amount > (context.plan === 'gold' ? 100 : 10),
    });`,
  },
});

/** A tenant of its own, so that its approvers' lists have nothing of other tests. */
function desk(claims) {
  const tenant = `acme-${randomUUID()}`;
  return {
    tenant,
    customer: stack.signIn({ sub: 'ada', tenant, ...claims }),
    supervisor: stack.signIn({ sub: 'sam', tenant, roles: ['supervisor'] }),
  };
}

async function asking(customer, name = 'refund') {
  const sent = await customer.send([[call(name, { amount: 80 })], 'Done.']);
  return { ...sent, gate: (await customer.openGates(sent.thread))[0] };
}

const toldToModel = (prompt) => stack.world.requestsFor(prompt).at(-1).messages.at(-1).content;
const gatesOf = async (caller) => (await caller.ok('GET', '/api/gates')).items;

test("a refund waits through an engine's death for the customer's own supervisor, and runs once as the customer", async () => {
  const claims = { roles: ['supervisor'], email: 'ada@example.com', plan: 'gold', phone: 'not asked for' };
  const { tenant, customer, supervisor } = desk(claims);
  const rival = stack.signIn({ sub: 'sam', tenant: 'globex', roles: ['supervisor'] });
  const { thread } = await customer.play(['Sorry to hear that.'], { prompt: 'My kettle leaks.' });
  const { prompt } = await customer.send([[call('refund', { amount: 80 })], 'You get 50.'], { thread });
  const [gate] = await customer.openGates(thread);

  expect(gate).toMatchObject({
    approvers: ['supervisor', 'finance'],
    may_decide: false,
    resume_kind: { Approval: { allow_always: false } },
  });
  expect(await customer.resolve(gate, 'approved')).toMatchObject({
    status: 403,
    body: expect.stringContaining('someone else'),
  });
  expect((await rival.resolve(gate, 'approved')).status).toBe(404);
  expect((await rival.resolve(gate, 'approved', { thread_id: thread })).status).toBe(404);
  expect(await gatesOf(rival)).toEqual([]);
  expect(await gatesOf(supervisor)).toMatchObject([
    {
      request_id: gate.request_id,
      may_decide: true,
      user_id: 'ada',
      tenant,
      messages: [
        { role: 'user', content: 'My kettle leaks.' },
        { role: 'assistant', content: 'Sorry to hear that.' },
        { role: 'user', content: prompt },
      ],
    },
  ]);

  await stack.engine.kill();
  await stack.run('engine');
  expect(stack.world.runsIn(thread)).toEqual([]);
  const decision = { arguments: { amount: 50 }, reason: 'The lid is not covered.' };
  await until(async () => (await supervisor.resolve(gate, 'approved', decision)).status === 200);
  expect((await supervisor.resolve(gate, 'approved', decision)).status).toBe(200);

  expect((await customer.settled(thread)).at(-1).response).toBe('You get 50.');
  expect(stack.world.runsIn(thread)).toMatchObject([
    {
      name: 'refund',
      args: { amount: 50 },
      userId: 'ada',
      tenant,
      roles: ['supervisor'],
      conversationId: thread,
    },
  ]);
  expect(stack.world.runsIn(thread)[0].context).toEqual({ email: 'ada@example.com', plan: 'gold' });
  expect((await stack.events(thread, 'GateResolved')).map(({ data }) => data)).toMatchObject([
    { resolved_by: 'sam', ...decision },
  ]);
  expect(toldToModel(prompt)).toContain('The lid is not covered.');
  expect(await gatesOf(supervisor)).toEqual([]);
  expect(JSON.stringify(await stack.events(thread))).not.toContain(customer.token.split('.')[2]);
});

test('the owner cannot decide in any way, and neither can a colleague without the role', async () => {
  const { tenant, customer } = desk({ roles: ['supervisor'] });
  const { thread, gate } = await asking(customer);
  const { request_id } = gate;
  const attempts = [
    ...['approve', 'always', 'deny'].map((action) => ['/api/chat/approval', { action }]),
    ...['approved', 'denied', 'cancelled'].map((resolution) => ['/api/chat/gate/resolve', { resolution }]),
    [
      '/api/chat/gate/resolve',
      { resolution: 'approved', thread_id: thread, arguments: { a: 'x'.repeat(1_000_000) } },
    ],
  ];
  const colleagues = [[], ['clerk'], ['Supervisor']].map((roles) => stack.signIn({ tenant, roles }));
  const withoutTenant = stack.signIn({ roles: ['supervisor'] });
  for (const [path, body] of attempts) {
    const statusFor = async (caller) => (await caller.http('POST', path, { request_id, ...body })).status;
    expect(await Promise.all([customer, ...colleagues, withoutTenant].map(statusFor))).toEqual([
      403, 404, 404, 404, 404,
    ]);
  }
  const page = await stack.spawn(['gateway'], { THREADLOG_V1_PAGE: 'true' }).listening();
  for (const content of ['yes', 'always', '/approve', '/approve I am sure']) {
    const answer = await customer.http(
      'POST',
      '/api/chat/send',
      { thread_id: thread, content },
      { gateway: page },
    );
    expect([content, answer.status]).toEqual([content, 403]);
  }
  await page.stop();

  for (const colleague of colleagues) expect(await gatesOf(colleague)).toEqual([]);
  expect(await stack.events(thread, 'GateResolved')).toEqual([]);
});

test('an admin decides for anyone but themselves, and "always" is not to be had', async () => {
  const { customer, supervisor } = desk();
  const [own, customers] = [await asking(stack), await asking(customer)];
  expect((await stack.resolve(own.gate, 'approved')).status).toBe(403);
  for (const approver of [stack, supervisor])
    expect((await approver.resolve(customers.gate, 'approved', { always: true })).status).toBe(400);

  await json(stack, ['deny', customers.gate.request_id, '--reason', 'Refunded last week.']);
  await customer.settled(customers.thread);
  expect(toldToModel(customers.prompt)).toContain('Refunded last week.');
  expect(stack.world.runsIn(customers.thread)).toEqual([]);
});

test("an approver has no say in the owner's own gates", async () => {
  const { customer, supervisor } = desk();
  const { gate, thread, prompt } = await asking(customer, 'note');
  expect(await gatesOf(supervisor)).toEqual([]);
  expect((await supervisor.resolve(gate, 'approved')).status).toBe(404);

  const answer = (reason) =>
    customer.http('POST', '/api/chat/approval', { request_id: gate.request_id, action: 'approve', reason });
  expect(await answer('x'.repeat(2001))).toMatchObject({
    status: 400,
    body: expect.stringContaining('reason'),
  });
  expect((await answer(' Go ahead. ')).status).toBe(202);
  await customer.settled(thread);
  expect(toldToModel(prompt)).toBe("[The approver's reason: Go ahead.]\nnote done");
});

test('of two approvers who disagree at once, one decides', async () => {
  const { tenant, customer, supervisor } = desk();
  const { gate, thread } = await asking(customer);
  const finance = stack.signIn({ tenant, roles: ['finance'] });
  const answers = await Promise.all([supervisor.resolve(gate, 'approved'), finance.resolve(gate, 'denied')]);
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 409]);
  await customer.settled(thread);
  expect(stack.world.runsIn(thread)).toHaveLength(answers[0].status === 200 ? 1 : 0);
  expect((await customer.resolve(gate, answers[0].status === 200 ? 'approved' : 'denied')).status).toBe(403);
});

test("a function says which calls need an approver, and a member's call needs one too", async () => {
  const { customer, supervisor } = desk({ plan: 'gold' });
  const task = stack.world.script([[call('refund')], 'Sent.']);
  const calls = [call('credit', { amount: 50 }), call('credit', { amount: 500 }), call('clerk', { task })];
  const { thread } = await customer.send([calls, 'Done.']);
  const gates = await supervisor.openGates(thread, 2);
  await until(() => stack.world.runsIn(thread).length === 1);
  expect(stack.world.runsIn(thread)).toMatchObject([{ args: { amount: 50 } }]);
  for (const gate of gates) {
    expect((await customer.resolve(gate, 'approved')).status).toBe(403);
    expect((await supervisor.resolve(gate, 'approved')).status).toBe(200);
  }
  expect((await customer.settled(thread))[0].response).toBe('Done.');
});

test('the owner sees whom the call waits for, in history, in the state and on the stream', async () => {
  const { customer } = desk();
  const stream = await openStream(stack.gateway, '/api/chat/events', customer);
  const { thread } = await asking(customer);
  const frames = (await stream.upTo(({ type }) => type === 'gate_required')).map(({ data }) => data);
  stream.close();
  const waiting = { approvers: ['supervisor', 'finance'] };
  expect(frames.slice(frames.findIndex(({ type }) => type === 'approval_needed')).slice(0, 2)).toMatchObject([
    { allow_always: false },
    waiting,
  ]);
  expect((await customer.history(thread)).pending_gate).toMatchObject(waiting);
  expect((await customer.ok('GET', `/api/conversations/${thread}/state`)).gates).toMatchObject([waiting]);
});

test('useChat is not asked to approve, is refused if it does, and can wait for the approver', async () => {
  const { customer, supervisor } = desk({ roles: ['supervisor'] });
  const chat = chatOn(stack.gateway, 'chat', customer);
  await chat.sendMessage({ text: stack.world.script([[call('note'), call('refund')], 'Refunded.']) });
  expect(outline(chat)).toEqual([
    'step-start',
    'tool-note approval-requested',
    'tool-refund input-available',
    'data-approver',
  ]);
  const [, note, , waiting] = chat.lastMessage.parts;
  expect(waiting.data).toMatchObject({ approvers: ['supervisor', 'finance'], waiting: true });

  const forged = {
    type: 'tool-refund',
    state: 'approval-responded',
    approval: { id: waiting.id, approved: true },
  };
  const messages = [{ role: 'assistant', parts: [forged] }];
  expect((await customer.http('POST', '/api/ai-sdk/chat', { id: 'chat', messages })).status).toBe(403);

  await chat.addToolApprovalResponse({ id: note.approval.id, approved: true, reason: 'Mine to say.' });
  const waited = chat.sendMessage();
  const { thread_id } = (await gatesOf(supervisor))[0];
  expect((await stack.eventOf(thread_id, 'GateResolved')).data.reason).toBe('Mine to say.');
  await supervisor.resolve({ request_id: waiting.id }, 'approved');
  await waited;

  expect([chat.error, chat.messages.length, ...outline(chat)]).toEqual([
    undefined,
    2,
    'step-start',
    'tool-note output-available',
    'tool-refund output-available',
    'data-approver',
    'step-start',
    'Refunded.',
  ]);
  expect(chat.lastMessage.parts[3].data.waiting).toBe(false);
});

test('what the owner allowed before a tool had approvers does not get past them', () =>
  withStack(
    { config: { tools: { refund: { approval: true }, credit: { approval: true } } } },
    async (own) => {
      const ada = own.as(await own.user('ada'));
      const always = await ada.send([[call('refund')], 'Done.']);
      await ada.resolve((await ada.openGates(always.thread))[0], 'approved', { always: true });
      await ada.settled(always.thread);
      const open = await ada.send([[call('credit')], 'Done.']);
      const [earlierGate] = await ada.openGates(open.thread);

      await own.engine.stop();
      own.writeConfig({
        tools: { refund: { approvers: ['supervisor'] }, credit: { approvers: ['supervisor'] } },
      });
      await own.run('engine');

      await until(() => ada.send([[call('refund')], 'Done.'], { thread: always.thread }));
      expect(await ada.openGates(always.thread)).toMatchObject([{ may_decide: false }]);
      await ada.resolve(earlierGate, 'approved');
      expect((await ada.settled(open.thread))[0].tool_calls).toMatchObject([{ has_error: true }]);
      expect(own.world.toolRuns).toHaveLength(1);
    },
  ));
