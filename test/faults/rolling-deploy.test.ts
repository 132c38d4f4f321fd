import { useStack } from '../support/stack';
import { until } from '../support/until';
import { call } from '../support/world';

const tools = { refund: { approval: true } };
const OLD = { release: 'r1', tools, agents: { default: {}, dropped: { access: ['staff'] } } };
const NEW = { release: 'r2', tools, agents: { default: {}, added: { access: ['staff'] } } };

const stack = useStack({ config: OLD, env: { THREADLOG_RATE_LIMIT: '0' } });
const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));
const offered = async (who = stack) => (await who.ok('GET', '/api/agents')).names;

let old, fresh;
beforeAll(async () => {
  old = stack.engine;
  stack.writeConfig(NEW);
  fresh = await stack.run('engine');
});

test('every message is answered, for the agent that is added and for the one that is dropped', async () => {
  const played = await times(32, (index) =>
    stack.play(['Done.'], { agent: index % 2 ? 'added' : 'dropped' }),
  );
  expect(played.map(({ turn }) => turn.response)).toEqual(Array(32).fill('Done.'));
  const unknown = await stack.http('POST', '/api/chat/send', { content: 'Hello.', agent: 'nobody' });
  expect(unknown.status).toBe(400);
});

test('so is a message that travels in parts, and each approval runs its call', async () => {
  const sent = await times(8, (index) =>
    stack.send([[call('refund')], 'Done.'], {
      agent: 'added',
      prompt: `${index} ${'\u0001'.repeat(200_000)}`,
    }),
  );
  for (const { thread } of sent) {
    const [gate] = await stack.openGates(thread);
    expect((await stack.resolve(gate, 'approved')).status).toBe(200);
    await stack.eventOf(thread, 'ThreadCompleted');
    expect(stack.world.runsIn(thread)).toHaveLength(1);
  }
});

test('the list of agents and the status follow the engines that run', async () => {
  const [staff, guest] = [stack.actingFor('ada', { roles: 'staff' }), stack.actingFor('eve')];
  const union = ['default', 'added', 'dropped'];
  expect(await times(8, (index) => offered(index % 2 ? staff : stack))).toEqual(Array(8).fill(union));
  expect(await offered(guest)).toEqual(['default']);
  const { slots } = await stack.ok('GET', '/api/status');
  expect(slots.map(({ release }) => release).sort()).toEqual(['r1', 'r2']);
  expect((await stack.cli(['status'])).stdout).toMatch(/waiting, release r2/);

  await fresh.stop();
  expect([await offered(), await offered(staff)]).toEqual(Array(2).fill(['default', 'dropped']));
  await old.stop();
  await until(async () => (await offered()).length === 0);
});
