import { useStack } from '../support/stack';
import { latch, until } from '../support/until';
import { call } from '../support/world';

const stack = useStack({
  config: {
    tools: { search: {}, refund: { approvers: ['supervisor'] }, job: { wait: 'callback' } },
    agents: { default: { missions: true }, staff: { access: ['staff'], missions: true } },
  },
  env: { THREADLOG_TICK_GAP_SECONDS: '1' },
});
const ada = (roles) => stack.actingFor('ada', { tenant: 'acme', roles });
const supervisor = () => stack.actingFor('sam', { tenant: 'acme', roles: 'supervisor' });
const ran = (thread) => stack.world.runsIn(thread).map(({ name }) => name);
const states = async (thread) => (await stack.settled(thread)).map(({ state }) => state);

describe('a chat that its customer deletes', () => {
  const remove = (thread) => ada().ok('DELETE', `/api/conversations/${thread}`);

  test('has its waiting refund called off, and its queued messages withdrawn', async () => {
    const { thread } = await ada().send([[call('refund')], 'Refunded.']);
    const [gate] = await ada().openGates(thread);
    await ada().send([[call('search')], 'Found.'], { thread });
    await remove(thread);
    expect((await supervisor().resolve(gate, 'approved')).status).toBe(409);
    expect([await states(thread), ran(thread)]).toEqual([['Interrupted', 'Interrupted'], []]);
    expect((await supervisor().ok('GET', '/api/gates')).items).toEqual([]);

    await stack.play([[call('search')], 'An admin may still write.'], { thread });
    expect(ran(thread)).toEqual(['search']);
  });

  test('starts no tool that its model asks for afterwards', async () => {
    const hold = latch();
    const { thread, prompt } = await ada().send([{ hold, calls: [call('search')] }, 'Found.']);
    await until(() => stack.world.requestsFor(prompt).length > 0);
    await remove(thread);
    hold.open();
    expect([await states(thread), ran(thread)]).toEqual([['Interrupted'], []]);
  });

  test('does not go on when its job calls back', async () => {
    const { thread } = await ada().send([[call('job')], [call('search')], 'Found.']);
    await ada().waitingCalls(thread);
    await remove(thread);
    expect((await stack.callBack(stack.world.runsIn(thread)[0], { output: 'Built' })).status).toBe(409);
    expect([await states(thread), ran(thread)]).toEqual([['Interrupted'], ['job']]);
  });

  test('while no engine runs cannot be approved when one is back', async () => {
    const { thread } = await ada().send([[call('refund')], 'Refunded.']);
    const [gate] = await ada().openGates(thread);
    await stack.engine.stop();
    await remove(thread);
    await stack.run('engine');
    expect(await states(thread)).toEqual(['Interrupted']);
    expect([(await supervisor().resolve(gate, 'approved')).status, ran(thread)]).toEqual([409, []]);
  });
});

describe('a mission', () => {
  const EVERY_SECOND = '* * * * * *';
  const create = (user, steps, fields) =>
    user.ok('POST', '/api/missions', { name: 'Watch', goal: stack.world.script(steps), ...fields });
  const act = (user, { id }, action) => user.ok('POST', `/api/missions/${id}/${action}`);
  const rolesOfFirings = async ({ id }) =>
    (await stack.events(id, 'MessageReceived')).map(({ data }) => data.roles);

  /** Its first tick waits for `hold`, and its second is queued behind that. */
  async function withQueuedTick(user, firstStep = []) {
    const hold = latch();
    const steps = [{ hold, calls: [call('search'), ...firstStep] }, 'Done.'];
    const mission = await create(user, steps, { cron: EVERY_SECOND });
    await until(async () => (await rolesOfFirings(mission)).length === 2);
    return { mission, hold };
  }

  test('that is resumed runs with the roles that its user has now', async () => {
    const mission = await create(ada('staff'), ['Done.'], { cron: '0 9 1 1 *' });
    await ada('staff').ok('PATCH', `/api/missions/${mission.id}`, { cron: EVERY_SECOND });
    await act(ada('staff'), mission, 'pause');
    await stack.settled(mission.id);
    const before = (await rolesOfFirings(mission)).length;
    await act(ada('buyer'), mission, 'resume');
    await until(async () => (await rolesOfFirings(mission)).length > before + 1);
    await act(ada('buyer'), mission, 'complete');
    expect((await rolesOfFirings(mission)).at(-1)).toEqual(['buyer']);
  });

  test('that is resumed no longer reaches an agent whose role its user has lost', async () => {
    const mission = await create(ada('staff'), ['Done.'], { cron: EVERY_SECOND, agent: 'staff' });
    await act(ada('staff'), mission, 'pause');
    await act(ada('buyer'), mission, 'resume');
    const lastError = async () => (await ada().ok('GET', `/api/missions/${mission.id}`)).last_error;
    await until(async () => (await lastError())?.includes('is not open to you'));
    await act(ada(), mission, 'complete');
  });

  test.each(['fire', 'resume'])(
    'drops the old roles of its queued and later ticks at a %s',
    async (action) => {
      const { mission, hold } = await withQueuedTick(ada('staff'));
      await act(ada('buyer'), mission, action);
      hold.open();
      await until(() => ran(mission.id).length >= 3);
      await act(ada('buyer'), mission, 'complete');
      const [first, ...later] = stack.world.runsIn(mission.id).map(({ roles }) => roles.join());
      expect([first, ...new Set(later)]).toEqual(['staff', 'buyer']);
    },
  );

  test.each(['complete', 'pause'])('does not start its queued tick after a %s', async (action) => {
    const { mission, hold } = await withQueuedTick(ada());
    await ada().send(['Answered.'], { thread: mission.id });
    await act(ada(), mission, action);
    hold.open();
    expect(await states(mission.id)).toEqual(['Completed', 'Interrupted', 'Completed']);
    expect(ran(mission.id)).toEqual(['search']);
  });

  test('does not start its queued tick after its own turn has ended it', async () => {
    const { mission, hold } = await withQueuedTick(ada(), [call('complete_mission')]);
    hold.open();
    await until(async () => (await ada().ok('GET', `/api/missions/${mission.id}`)).status === 'completed');
    expect([await states(mission.id), ran(mission.id)]).toEqual([['Completed', 'Interrupted'], ['search']]);
  });

  test('does not start its queued tick after its conversation is deleted', async () => {
    const { mission, hold } = await withQueuedTick(ada());
    await ada().ok('DELETE', `/api/conversations/${mission.id}`);
    hold.open();
    expect([await states(mission.id), ran(mission.id)]).toEqual([['Interrupted', 'Interrupted'], []]);
  });
});
