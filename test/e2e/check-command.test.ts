import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { useStack } from '../support/stack';
import { call } from '../support/world';

const stack = useStack({
  config: { tools: { refund: { approval: true } }, agents: { default: {}, old: {} } },
});

let configs = 0;
/** The models have no key. */
function check(agents, ...flags) {
  const file = join(stack.dir, `once-${++configs}.mjs`);
  const source = `
    const model = { provider: 'openai', name: 'gpt-5', apiKey: process.env.NO_SUCH_KEY };
    const same = { model, tools: { refund: { approval: true, execute() {} } } };
    export default { agents: ${agents} };`;
  writeFileSync(file, source);
  return stack.cli(['check', '--config', file, ...flags]);
}

let gate, queued, mission;
beforeAll(async () => {
  const { thread } = await stack.send([[call('refund', { note: 'Hi \u009b2J\u202e' })]]);
  [gate] = await stack.openGates(thread);
  queued = await stack.send([], { thread, agent: 'old', prompt: 'Later \u001b[2J' });
  const create = () => stack.ok('POST', '/api/missions', { name: 'Watch', goal: 'Watch.', agent: 'old' });
  mission = await create();
  await stack.ok('POST', `/api/missions/${(await create()).id}/pause`);
  await stack.play(['Done.'], { agent: 'old' });
});

test('a config that breaks nothing gets an all-clear', async () => {
  expect(await check('{ default: same, old: same }')).toMatchObject({
    code: 0,
    stdout:
      'This config breaks nothing that is open. Looked at 1 gate, 0 waiting calls, 1 queued message, 1 mission.\n',
  });
});

test('it lists what a config would break, safely for a terminal or as JSON, and exits with 1', async () => {
  const text = await check('{ default: { model } }');
  expect(text.code).toBe(1);
  expect(text.stdout).toContain(`gate ${gate.request_id}  refund {"note":"Hi \\u009b2J\\u202e"}`);
  expect(text.stdout).toContain(`queued message ${queued.turnId}  Later \\u001b[2J`);

  const { broken } = JSON.parse((await check('{ default: { model } }', '--json')).stdout);
  expect(broken.map(({ kind, id, reason }) => [kind, id, reason])).toEqual([
    ['gate', gate.request_id, 'the tool "refund" no longer exists'],
    ['queued_message', queued.turnId, 'the agent "old" no longer exists'],
    ['mission', mission.id, 'the agent "old" no longer exists'],
  ]);
});

test('it exits with 3 if an MCP server is away, or the config cannot be loaded', async () => {
  const mcpServers = JSON.stringify({ shop: { command: process.execPath, args: ['-e', ''] } });
  expect(await check(`{ default: { model, mcpServers: ${mcpServers} }, old: same }`)).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(/^Could not check 1:/),
  });
  expect(await check('{}')).toMatchObject({ code: 3, stderr: expect.stringContaining('at least one agent') });
});
