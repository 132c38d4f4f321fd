import { z } from 'zod';
import { checkConfig } from '@threadlog/runtime';
import { InMemory } from '../support/in-memory';
import { scriptedAgents } from '../support/scripted-agents';

/** A message is the names of the calls to make, from the thread's own agent down. */
function answer({ messages }) {
  if (messages.length > 1) return 'Done.';
  const [name, ...rest] = messages[0].text.split(' ');
  return [{ id: 'a', name, args: rest.length > 0 ? { task: rest.join(' ') } : { order: '7' } }];
}

const execute = jest.fn(() => 'Done.');
const refund = { approval: true, version: '1', parameters: z.object({ order: z.string() }), execute };
const withTool = (tool) => ({ default: { tools: tool ? { tool } : {} } });

async function opened(agents, content = 'tool') {
  const world = new InMemory();
  const sent = await world.play(world.engine(await scriptedAgents(answer, { agents })), content);
  execute.mockClear();
  return { world, sent };
}

async function check(world, agents) {
  const [model, before] = [jest.fn(), await world.log.info()];
  const checked = [];
  for await (const work of checkConfig(await scriptedAgents(model, { agents }), world.log))
    checked.push(work);
  expect([model.mock.calls, execute.mock.calls, await world.log.info()]).toEqual([[], [], before]);
  return checked;
}

const reading = (order) => ({ ...refund, parameters: z.object({ order }) });

test.each([
  ['the same tool', withTool(refund), undefined],
  ['a wider schema', withTool(reading(z.string().optional())), undefined],
  ['no more approval', withTool({ ...refund, approval: false }), undefined],
  ['no agent', { other: {} }, 'the agent "default" no longer exists'],
  ['no tool', withTool(), 'the tool "tool" no longer exists'],
  ['another version', withTool({ ...refund, version: '2' }), 'from 1 to 2'],
  ['a schema that refuses', withTool(reading(z.string().min(5))), 'no longer takes these arguments'],
  ['a schema that converts', withTool(reading(z.coerce.number())), 'reads these arguments differently'],
  ['new approvers', withTool({ ...refund, approvers: ['boss'] }), "someone else's approval"],
])('with %s, a gate is listed just if its approval would be refused', async (_, agents, reason) => {
  const { world, sent } = await opened(withTool(refund));
  const [gate, ...others] = await check(world, agents);
  expect([gate.kind, gate.text, others]).toEqual(['gate', '{"order":"7"}', []]);
  expect(gate.broken).toEqual(reason && expect.stringContaining(reason));

  const engine = world.engine(await scriptedAgents(answer, { agents }));
  const reply = await engine.handle({
    ...sent,
    type: 'ResolveGate',
    gateId: gate.id,
    resolution: 'approved',
  });
  await engine.runUntilRest(sent.conversationId);
  expect(reply.refused).toBe(reason && 'gate_closed');
});

test.each([
  [['boss', 'clerk', 'auditor'], false],
  [['boss'], true],
  [undefined, false],
])('a gate for two roles, when the approvers become %j: broken is %s', async (approvers, isBroken) => {
  const { world } = await opened(withTool({ ...refund, approvers: ['boss', 'clerk'] }));
  const [gate] = await check(world, withTool({ ...refund, approvers }));
  expect(gate.broken !== undefined).toBe(isBroken);
});

test.each([
  [{ wait: 'client' }, undefined],
  [{ wait: 'client', version: '2' }, "the tool's version has changed from none to 2"],
  [{ execute }, "the tool no longer has wait: 'client'"],
  [undefined, 'the tool "tool" no longer exists'],
])('a waiting call, when its tool becomes %j', async (tool, broken) => {
  const { world } = await opened(withTool({ wait: 'client' }));
  const checked = await check(world, withTool(tool));
  expect(checked.map((work) => [work.kind, work.broken])).toEqual([['waiting_call', broken]]);
});

const clerk = { tools: { refund } };
test.each([
  [{ default: { members: ['clerk'] }, clerk }, undefined],
  [{ default: {}, clerk }, 'the agent "clerk" is no longer a member of "default"'],
  [{ clerk }, 'the agent "default" no longer exists'],
])("a member's gate depends on its whole team: %#", async (agents, broken) => {
  const { world } = await opened({ default: { members: ['clerk'] }, clerk }, 'clerk refund');
  expect((await check(world, agents)).map((work) => [work.agent, work.broken])).toEqual([['clerk', broken]]);
});

test('a gate whose MCP server cannot be reached is not known to be broken', async () => {
  const { world } = await opened(withTool(refund));
  for (const optional of [true, false]) {
    const shop = { command: process.execPath, args: ['-e', ''], optional };
    const [gate] = await check(world, { default: { mcpServers: { shop } } });
    expect([gate.broken, gate.unchecked]).toEqual([undefined, expect.stringContaining('MCP server')]);
  }
});
