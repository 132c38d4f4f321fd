import { randomUUID } from 'node:crypto';
import { subscribe } from '@threadlog/sdk';
import { useSignIn } from '../support/identity-provider';
import { never, until } from '../support/until';
import { call } from '../support/world';

const price = { input: 1000, output: 0 };
const stack = useSignIn({
  apart: ['engine'],
  env: { THREADLOG_TICK_GAP_SECONDS: '1' },
  config: {
    tools: { whoami: { idempotent: true } },
    agents: { default: { members: ['clerk'], missions: true, price }, clerk: { price } },
    extra: `
      for (const agent of Object.values(config.agents))
        agent.instructions = async (ctx) => JSON.stringify(ctx);
      config.agents.default.tools.meddle = { execute: (_args, ctx) => void (ctx.roles.push('boss'), ctx.context.plan = 'free') };`,
  },
});

const claims = { tenant: 'acme', roles: ['buyer'], email: 'ada@example.com', plan: { name: 'gold' } };
const ctxOf = (userId, conversationId, changes) => ({
  userId,
  tenant: 'acme',
  roles: ['buyer'],
  context: { email: 'ada@example.com', plan: { name: 'gold' } },
  conversationId,
  page: {},
  ...changes,
});
const seenByTools = (thread) =>
  stack.world.runsIn(thread).map(({ userId, tenant, roles, context, conversationId, page }) => ({
    userId,
    tenant,
    roles,
    context,
    conversationId,
    page,
  }));
const seenByInstructions = (prompt) =>
  stack.world.requestsFor(prompt).map(({ messages }) => JSON.parse(messages[0].content));

test("tools and instructions get the message's ctx, inside a member too, whatever a tool does to its copy", async () => {
  const task = stack.world.script([[call('whoami')], 'Seen.']);
  const steps = [[call('meddle')], [call('whoami'), call('clerk', { task })], 'Done.'];
  const { thread, prompt } = await stack.signIn({ sub: 'ada', ...claims }).play(steps);
  const ctx = ctxOf('ada', thread);
  expect(seenByTools(thread)).toEqual([ctx, ctx]);
  expect([...seenByInstructions(prompt), ...seenByInstructions(task)]).toEqual(Array(5).fill(ctx));
});

test('each message keeps its own ctx through a takeover', async () => {
  stack.world.handlers.whoami = never;
  const { thread } = await stack.signIn({ sub: 'ada', ...claims }).send([[call('whoami')], 'Done.']);
  await stack.signIn({ sub: 'ada', ...claims, roles: [] }).send([[call('whoami')], 'Done.'], { thread });
  await stack.send([[call('whoami')], 'Done.'], { thread });
  await until(() => stack.world.runsIn(thread).length === 1);
  await stack.engine.kill();
  delete stack.world.handlers.whoami;
  await stack.run('engine');

  await stack.settled(thread);
  const ctx = ctxOf('ada', thread);
  const fromAnAdmin = { ...ctx, roles: [], context: {} };
  expect(seenByTools(thread)).toEqual([ctx, ctx, { ...ctx, roles: [] }, fromAnAdmin]);
});

test("a plain token's user has no tenant, roles or context", async () => {
  const { thread } = await stack.as(await stack.user('pat')).play([[call('whoami')], 'Done.']);
  expect(seenByTools(thread)).toEqual([
    { userId: 'pat', roles: [], context: {}, conversationId: thread, page: {} },
  ]);
});

test("a mission's tick has the ctx of whoever made it, through a tool too, or last edited it", async () => {
  const sub = randomUUID();
  const user = stack.signIn({ sub, ...claims });
  const goal = stack.world.script([[call('whoami')], 'Done.']);
  await user.play([[call('create_mission', { name: 'Watch', goal, cron: '* * * * * *' })], 'Made.']);
  const [mission] = (await user.ok('GET', '/api/missions')).items;
  const { id } = mission;
  expect(await until(() => seenByTools(id)[0])).toEqual(ctxOf(sub, id));
  expect(JSON.stringify(mission)).not.toContain(claims.email);

  await stack.signIn({ sub, ...claims, roles: [] }).ok('PATCH', `/api/missions/${id}`, { name: 'Guard' });
  expect(await until(() => seenByTools(id).find(({ roles }) => roles.length === 0))).toEqual(
    ctxOf(sub, id, { roles: [] }),
  );
  await user.ok('POST', `/api/missions/${id}/complete`);
});

test('subscribers see the tenant, and stats are cut by it', async () => {
  const [north, south] = [`north-${randomUUID()}`, `south-${randomUUID()}`];
  const tenants = [];
  const { NATS_URL: natsUrl, THREADLOG_NAMESPACE: namespace } = stack.env;
  const subscription = await subscribe(
    { name: 'billing', natsUrl, namespace, types: ['ThreadCompleted'] },
    ({ tenant }) => void tenants.push(tenant),
  );
  await stack.signIn({ sub: 'ada', tenant: north }).play([[call('whoami')], 'Done.']);
  await stack.signIn({ sub: 'ada', tenant: south }).play(['Done.']);
  await until(() => tenants.includes(north) && tenants.includes(south)).finally(() => subscription.close());

  expect((await stack.ok('GET', '/api/stats')).tenants).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ tenant: north, steps: 2, cost_usd: '0.02' }),
      expect.objectContaining({ tenant: south, steps: 1, cost_usd: '0.01' }),
    ]),
  );
  expect(await stack.ok('GET', `/api/stats?tenant=${south}`)).toMatchObject({
    tools: [],
    models: [{ steps: 1 }],
    users: [{ user_id: 'ada', tenant: south, cost_usd: '0.01' }],
    days: [{ steps: 1, calls: 0 }],
  });
});
