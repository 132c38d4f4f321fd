import { useStack } from '../support/stack';
import { until } from '../support/until';
import { call } from '../support/world';

const stack = useStack({
  services: ['engine', 'engine', 'projector', 'gateway'],
  config: {
    tools: { search: {}, refund: { approval: true } },
    agents: { default: {}, planner: { missions: true }, careful: { missions: { approval: true } } },
  },
});

const EVERY_SECOND = '* * * * * *';
const create = (fields, steps = ['Done.'], options) =>
  stack.ok('POST', '/api/missions', { name: 'Watch', goal: stack.world.script(steps), ...fields }, options);
const act = ({ id }, action, options) =>
  stack.http('POST', `/api/missions/${id}/${action}`, undefined, options);
const get = ({ id }, options) => stack.http('GET', `/api/missions/${id}`, undefined, options);
const messages = ({ thread_id }) => stack.events(thread_id, 'MessageReceived');
const keyed = (key) => ({ headers: { 'idempotency-key': key } });

test('a mission fired by hand sends its goal as an ordinary message, until it is completed', async () => {
  const mission = await create({ agent: 'planner', tools: ['search'] }, [[call('search')], 'Nothing new.']);
  const fired = [await act(mission, 'fire', keyed('a')), await act(mission, 'fire', keyed('a'))];
  expect(fired.map(({ status }) => status)).toEqual([202, 202]);
  expect(await stack.settled(mission.thread_id)).toMatchObject([
    { user_input: mission.goal, response: 'Nothing new.' },
  ]);
  expect((await messages(mission))[0].data).toMatchObject({ agent: 'planner', tools: ['search'] });
  expect((await get(mission)).body).toMatchObject({
    status: 'active',
    last_message_id: fired[0].body.message_id,
  });

  expect((await act(mission, 'complete')).body.status).toBe('completed');
  expect((await act(mission, 'fire')).status).toBe(409);
});

test('the model is told that a firing is one, in later turns too, and not of what a person writes', async () => {
  const mission = await create({ agent: 'planner' });
  await act(mission, 'fire');
  await stack.settled(mission.thread_id);
  const { prompt } = await stack.play(['Fine.'], { thread: mission.thread_id });
  const [firing, later] = [mission.goal, prompt].map((text) =>
    stack.world.requestsFor(text)[0].messages.map(({ content }) => content),
  );

  expect(firing).toEqual([expect.stringMatching(/this is its firing.*do not schedule/), mission.goal]);
  expect(later).toEqual([...firing, 'Done.', prompt]);
});

test('two engines fire each tick once', async () => {
  const mission = await create({ cron: EVERY_SECOND });
  await until(async () => (await messages(mission)).length >= 3);
  await act(mission, 'complete');
  const sent = await messages(mission);
  const ticks = Math.floor((Date.parse(sent.at(-1).time) - Date.parse(mission.next_fire_at)) / 1000) + 1;
  expect(sent.length).toBeLessThanOrEqual(ticks);
  expect((await get(mission)).body.next_fire_at).toBeNull();
});

test('a new schedule makes no engine read the others', async () => {
  const idle = await create({ cron: '0 9 1 1 *' });
  const { nats } = stack.log.broker;
  let reads = 0;
  const watch = nats.subscribe('$JS.API.>', {
    callback: (_error, request) => (reads += Number(request.string().includes(idle.id))),
  });
  await nats.flush();
  const ada = await stack.user('another');
  const busy = await create({ cron: EVERY_SECOND }, ['Done.'], ada);
  await until(async () => (await messages(busy)).length >= 2);
  await act(busy, 'complete', ada);
  expect(reads).toBe(0);

  await get(idle);
  await until(() => reads > 0).finally(() => watch.unsubscribe());
});

test('ticks do not pile up behind a gate', async () => {
  const mission = await create({ cron: EVERY_SECOND }, [[call('refund')]]);
  await until(async () => (await messages(mission)).length === 2);
  const { next_fire_at } = (await get(mission)).body;
  const later = await until(async () => {
    const { body } = await get(mission);
    return Date.parse(body.next_fire_at) >= Date.parse(next_fire_at) + 2000 && body.last_error && body;
  });
  await act(mission, 'complete');
  expect(later.last_error).toContain('Skipped');
  expect(await messages(mission)).toHaveLength(2);
});

test('a schedule follows its time zone', async () => {
  const mission = await create({ cron: '0 9 1 1 *', timezone: 'Asia/Tokyo' });
  expect(mission.next_fire_at).toMatch(/-01-01T00:00:00/);
});

test('a mission goes with its erased conversation, and does not bring it back', async () => {
  const request = { name: 'Watch', goal: stack.world.script(['Done.']), cron: EVERY_SECOND };
  const mission = await stack.ok('POST', '/api/missions', request, keyed('erased'));
  await stack.eventOf(mission.thread_id, 'ThreadCompleted');
  await stack.ok('DELETE', `/api/conversations/${mission.thread_id}`);
  await until(async () => (await stack.log.state.keys(`missions.*.${mission.id}`)).length === 0);

  const answers = [
    await get(mission),
    await act(mission, 'fire'),
    await stack.http('POST', '/api/missions', request, keyed('erased')),
  ];
  expect(answers.map(({ status }) => status)).toEqual([404, 404, 404]);
  expect((await stack.events(mission.thread_id)).map(({ type }) => type)).toEqual(['ConversationErased']);
});

test("a user lists their own missions by page, and another's is 404", async () => {
  const ada = { token: JSON.parse((await stack.cli(['token', 'create', 'ada', '--json'])).stdout).token };
  const foreign = await create();
  const own = [await create({}, [], ada), await create({}, [], ada), await create({}, [], ada)];
  const first = await stack.ok('GET', '/api/missions?limit=2', undefined, ada);
  const second = await stack.ok('GET', `/api/missions?cursor=${first.next_cursor}`, undefined, ada);
  expect([...first.items, ...second.items]).toEqual(own);
  expect(second.next_cursor).toBeNull();
  const answers = [
    await get(foreign, ada),
    await act(foreign, 'fire', ada),
    await act(foreign, 'complete', ada),
  ];
  expect(answers.map(({ status }) => status)).toEqual([404, 404, 404]);
});

test.each([
  [{ cron: 'often' }, 400, 'cron must be a pattern'],
  [{ cron: '0 0 30 2 *' }, 400, 'cron names no time'],
  [{ cron: `${'1,'.repeat(300)}1 * * * *` }, 400, 'cron must have at most'],
  [{ timezone: 'Mars/Olympus' }, 400, 'timezone must be'],
  [{ agent: 'nobody' }, 400, 'agent must be one of'],
  [{ goal: ' ' }, 400, 'goal must not be empty'],
  [{ goal: 'x'.repeat(70_000) }, 400, 'over the limit'],
  [{ name: 7 }, 422, 'name must be a string'],
])('a bad mission is refused (%#)', async (fields, status, message) => {
  const answer = await stack.http('POST', '/api/missions', { name: 'Watch', goal: 'Look', ...fields });
  expect(answer).toMatchObject({ status, body: expect.stringContaining(message) });
});

describe('as tools', () => {
  const outputs = async (thread) =>
    (await stack.events(thread, 'ActionExecuted')).map(({ data }) => JSON.parse(data.output));

  test('an agent creates and fires a mission, whose thread completes it', async () => {
    const goal = stack.world.script([[call('complete_mission')], 'Achieved.']);
    const fire = ({ messages: said }) => [call('fire_mission', { id: JSON.parse(said.at(-1).content).id })];
    const { thread } = await stack.play(
      [[call('create_mission', { name: 'Once', goal })], fire, [call('list_missions')], 'Set up.'],
      { agent: 'planner' },
    );
    const [mission, fired, listed] = await outputs(thread);
    expect(fired).toEqual({ message_id: expect.any(String), thread_id: mission.thread_id });
    expect(listed.map(({ id }) => id)).toContain(mission.id);
    expect(await stack.settled(mission.thread_id)).toMatchObject([{ response: 'Achieved.' }]);
    expect((await get(mission)).body).toMatchObject({ agent: 'planner', status: 'completed' });
  });

  test('a mission is no way out of a grant', async () => {
    const unlimited = await create();
    const tools = ['create_mission', 'fire_mission'];
    const calls = [
      call('create_mission', { name: 'Out', goal: 'Refund', tools: ['refund'] }),
      call('fire_mission', { id: unlimited.id }),
    ];
    const { thread, turn } = await stack.play([calls, 'Tried.'], { agent: 'planner', tools });
    expect(await outputs(thread)).toMatchObject([{ tools }]);
    expect(turn.tool_calls[1].error).toContain('not granted');
    expect(await messages(unlimited)).toEqual([]);
  });

  test.each([1, 2, 3])('a circle of %i missions that fire each other ends after one round', async (size) => {
    const circle = [];
    for (let place = 0; place < size; place++) {
      const fireNext = () => [call('fire_mission', { id: circle[(place + 1) % size].id })];
      circle.push(await create({ agent: 'planner' }, [fireNext, 'Done.']));
    }
    await act(circle[0], 'fire');

    const { data } = await stack.eventOf(circle.at(-1).thread_id, 'ActionFailed');
    expect(data.error).toContain('cannot be fired by its own turn');
    for (const mission of circle) expect(await messages(mission)).toHaveLength(1);
  });

  test('missions that each create and fire a new one end after ten', async () => {
    const fire = ({ messages: said }) => [call('fire_mission', { id: JSON.parse(said.at(-1).content).id })];
    const goal = stack.world.script(
      [[call('create_mission', { name: 'Next', goal: 'Go on' })], fire, 'Done.'],
      'Go on',
    );
    const first = await create({ agent: 'planner', goal });
    await act(first, 'fire');
    let thread = first.thread_id;
    for (let fired = 1; fired < 10; fired++) {
      await stack.eventOf(thread, 'ThreadCompleted');
      thread = (await outputs(thread))[0].thread_id;
    }
    expect((await stack.eventOf(thread, 'ActionFailed')).data.error).toContain('At most 10 missions');
  });

  test('with approval, a change waits for a person', async () => {
    const { thread } = await stack.send(
      [[call('list_missions')], [call('create_mission', { name: 'A', goal: 'B' })]],
      { agent: 'careful' },
    );
    expect(await stack.openGates(thread)).toMatchObject([{ tool_name: 'create_mission' }]);
  });
});

const edit = ({ id }, fields) => stack.http('PATCH', `/api/missions/${id}`, fields);

test('a paused mission does not fire until it is resumed', async () => {
  const [mission, clock] = [await create({ cron: EVERY_SECOND }), await create({ cron: EVERY_SECOND })];
  const ticks = async (count) => {
    const { length } = await messages(clock);
    await until(async () => (await messages(clock)).length >= length + count);
  };
  for (let times = 0; times < 2; times++)
    expect((await act(mission, 'pause')).body).toMatchObject({ status: 'paused', next_fire_at: null });
  expect((await edit(mission, { cron: '*/1 * * * * *' })).body).toMatchObject({
    status: 'paused',
    next_fire_at: null,
  });
  // A tick may have been on its way.
  await ticks(2);
  const { length } = await messages(mission);
  await ticks(2);
  expect(await messages(mission)).toHaveLength(length);
  expect(await act(mission, 'fire')).toMatchObject({ status: 409, body: 'The mission is paused.' });

  expect((await act(mission, 'resume')).body.status).toBe('active');
  await until(async () => (await messages(mission)).length > length);
  await Promise.all([mission, clock].map((one) => act(one, 'complete')));
  const afterwards = [act(mission, 'pause'), act(mission, 'resume'), edit(mission, { name: 'Late' })];
  expect((await Promise.all(afterwards)).map(({ status }) => status)).toEqual([409, 409, 409]);
});

test('an edit changes the fields that it names, and a wrong one changes nothing', async () => {
  const mission = await create({ cron: '0 9 1 1 *', agent: 'planner', tools: ['search'] });
  for (const wrong of [{ cron: 'daily' }, { timezone: 'Mars' }, { goal: ' ' }, { agent: 'nobody' }])
    expect([wrong, (await edit(mission, { name: 'New', ...wrong })).status]).toEqual([wrong, 400]);
  expect((await get(mission)).body).toEqual(mission);

  const { body: moved } = await edit(mission, { timezone: 'Asia/Tokyo' });
  expect(moved).toEqual({
    ...mission,
    timezone: 'Asia/Tokyo',
    next_fire_at: expect.stringContaining('-01-01T00:00:00'),
  });
  const goal = stack.world.script(['The new answer.']);
  await edit(mission, { goal, cron: EVERY_SECOND, agent: null, tools: null });
  expect((await until(async () => (await messages(mission))[0])).data).toEqual({
    content: goal,
    agent: 'default',
    mission_chain: [mission.id],
  });
  expect((await edit(mission, { cron: null })).body).toMatchObject({ goal, cron: null, next_fire_at: null });
});
