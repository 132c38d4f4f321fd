import { randomUUID } from 'node:crypto';
import { START } from '@threadlog/log';
import { MissionStore, newMission } from '@threadlog/runtime/missions';
import { useStack } from '../support/stack';
import { until } from '../support/until';
import { call } from '../support/world';

const free = { input: 0, output: 0 };
const stack = useStack({
  services: ['engine', 'engine', 'projector', 'gateway', 'gateway'],
  env: { THREADLOG_RATE_LIMIT: '12', THREADLOG_USER_MISSIONS: '5', THREADLOG_USER_BYTES_PER_DAY: '400000' },
  config: {
    agents: {
      default: { missions: true, price: free },
      plain: { access: ['buyer'], price: free },
      dear: { access: ['buyer'], price: { input: 200_000, output: 0 } },
      stuck: { missions: true, price: free },
    },
    userBudget: { usd: 1, per: 'day' },
    extra: 'config.agents.stuck.access = () => new Promise(() => {});',
  },
});

const EVERY_SECOND = '* * * * * *';
const customer = (userId = randomUUID(), tenant = 'acme') =>
  Object.assign(stack.actingFor(userId, { tenant, roles: 'buyer' }), { person: { userId, tenant } });
const create = (user, fields, options) =>
  user.http(
    'POST',
    '/api/missions',
    { name: 'Watch', goal: stack.world.script(['Done.']), ...fields },
    options,
  );
const act = (user, { id }, action) => user.http('POST', `/api/missions/${id}/${action}`);
const get = (user, { id }) => user.ok('GET', `/api/missions/${id}`);
const firings = async (missions) =>
  (await Promise.all(missions.map(({ id }) => stack.events(id, 'MessageReceived')))).flat();
const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));
const refusal = (status, text) => ({ status, body: expect.stringContaining(text) });

/** A mission that is due each second from now on, as a release with no limits would have stored it. */
async function storedEarlier({ person }, fields) {
  const request = { name: 'Old', goal: stack.world.script(['Done.']), cron: EVERY_SECOND, ...fields };
  const mission = newMission(randomUUID(), person, request, new Date(Date.now() - 1000));
  const draft = { type: 'ConversationStarted', data: { thread_type: 'mission' } };
  await stack.log.append({ conversationId: mission.id, ...person, after: START, source: 'gateway', draft });
  await new MissionStore(stack.log).add({ mission, endUser: { roles: ['buyer'], context: {} } });
  return mission;
}

const afterTick = (user, mission) =>
  until(async () => {
    const current = await get(user, mission);
    return current.next_fire_at !== mission.next_fire_at && current;
  });

describe('ticks', () => {
  // They are all due together, so that the suite waits for one second and not for each.
  const [often, withoutFlag, broke, many, wordy, hog, patient] = Array.from({ length: 7 }, () => customer());
  const stored = new Map();
  beforeAll(async () => {
    await broke.play(['Two dollars.'], { agent: 'dear' });
    const goal = stack.world.script(['Read.'], 'x'.repeat(60_000));
    const wanted = [
      [hog, 20, { agent: 'stuck' }],
      [often, 1],
      [withoutFlag, 1, { agent: 'plain' }],
      [broke, 1],
      [many, 20],
      [wordy, 10, { goal }],
      [patient, 1],
    ];
    for (const [user, count, fields] of wanted)
      stored.set(user, await times(count, () => storedEarlier(user, fields)));
  });
  const ticked = (user) => Promise.all(stored.get(user).map((mission) => afterTick(user, mission)));

  test("of one person, which never end, hold up nobody else's", async () => {
    expect(await ticked(patient)).toMatchObject([{ last_error: null }]);
    expect([(await firings(stored.get(patient))).length, await firings(stored.get(hog))]).toEqual([1, []]);
  });

  test('are a minute apart, whatever is stored, edited, paused or resumed', async () => {
    const [mission] = await ticked(often);
    const edit = (fields) => often.ok('PATCH', `/api/missions/${mission.id}`, fields);
    const nextTicks = [mission, await edit({ timezone: 'Asia/Tokyo' })];
    await act(often, mission, 'pause');
    nextTicks.push((await act(often, mission, 'resume')).body);
    await edit({ cron: null });
    nextTicks.push(await edit({ cron: `${(new Date().getSeconds() + 2) % 60} * * * * *` }));

    const [first, ...others] = await firings([mission]);
    expect(others).toEqual([]);
    for (const { next_fire_at } of nextTicks)
      expect(Date.parse(next_fire_at) - Date.parse(first.time)).toBeGreaterThan(57_000);
  });

  test.each([
    ['for an agent without missions', withoutFlag, 'takes no missions'],
    ['at a spent budget', broke, 'userBudget is spent'],
  ])('%s are skipped, and write no event', async (_, user, why) => {
    const [{ id, last_error }] = await ticked(user);
    expect([last_error, (await stack.events(id)).length]).toEqual([expect.stringContaining(why), 1]);
  });

  test('count towards the rate limit, once for both engines', async () => {
    const missions = await ticked(many);
    // Each engine may take the last place before it hears that the other has.
    expect([12, 13]).toContain((await firings(missions)).length);
    expect(missions.map(({ last_error }) => last_error).join()).toContain('THREADLOG_RATE_LIMIT');
    expect(await act(many, missions[0], 'fire')).toMatchObject(refusal(429, 'THREADLOG_RATE_LIMIT'));
  });

  test('count towards the budget of bytes', async () => {
    const missions = await ticked(wordy);
    expect([5, 6]).toContain((await firings(missions)).length);
    expect(missions.map(({ last_error }) => last_error).join()).toContain('THREADLOG_USER_BYTES_PER_DAY');
  });
});

test.each([EVERY_SECOND, '*/30 * * * * *', '0,59 0 9 1 1 *'])(
  "an end user's cron %s is refused",
  async (cron) => {
    const user = customer();
    const { body: mission } = await create(user, { cron: '* * * * *' });
    const answers = [
      await create(user, { cron }),
      await user.http('PATCH', `/api/missions/${mission.id}`, { cron }),
    ];
    await act(user, mission, 'complete');
    expect(answers).toMatchObject(Array(2).fill(refusal(400, 'THREADLOG_TICK_GAP_SECONDS')));
  },
);

test('an end user has missions only for an agent with `missions`, and can still stop an old one', async () => {
  const user = customer();
  const [old, { body: allowed }] = [
    await storedEarlier(user, { agent: 'plain', cron: null }),
    await create(user),
  ];
  const answers = [
    await create(user, { agent: 'plain' }),
    await user.http('PATCH', `/api/missions/${allowed.id}`, { agent: 'plain' }),
    await user.http('PATCH', `/api/missions/${old.id}`, { cron: '* * * * *' }),
    await act(user, old, 'fire'),
    await act(user, old, 'resume'),
  ];
  expect(answers).toMatchObject(Array(5).fill(refusal(403, '`missions`')));
  expect([(await act(user, old, 'pause')).status, (await act(user, old, 'complete')).status]).toEqual([
    200, 200,
  ]);
  expect((await create(stack.as(await stack.user('backend')), { agent: 'plain' })).status).toBe(201);
});

test('racing requests through two gateways cannot pass the limit, and a refused one leaves nothing', async () => {
  const user = customer();
  const gateways = stack.processes.filter(({ name }) => name === 'gateway');
  const answers = await times(20, (index) => create(user, {}, { gateway: gateways[index % 2] }));

  const refused = answers.filter(({ status }) => status !== 201);
  expect(refused).toMatchObject(Array(15).fill(refusal(409, 'THREADLOG_USER_MISSIONS')));
  expect((await user.ok('GET', '/api/missions')).items).toHaveLength(5);
});

test('only the newest completed missions are kept, and the others leave no key', async () => {
  const user = customer();
  const ids = [];
  for (let count = 0; count < 9; count++) {
    const { body: mission } = await create(user, { name: `Number ${count}` });
    await act(user, mission, 'complete');
    ids.push(mission.id);
  }
  expect((await user.ok('GET', '/api/missions')).items.map(({ id }) => id)).toEqual(ids.slice(-6));
  const { manager, names } = stack.log.broker;
  const subjects_filter = names.stateKey(`missions.*.${ids[0]}`);
  expect(
    (await manager.streams.info(names.streams.state, { subjects_filter })).state.subjects,
  ).toBeUndefined();
});

describe('the tools', () => {
  const errors = async (thread) => (await stack.events(thread, 'ActionFailed')).map(({ data }) => data.error);

  test('keep to the gap and the rate limit', async () => {
    const user = customer();
    const { body: mission } = await create(user);
    const fire = Array.from({ length: 15 }, () => call('fire_mission', { id: mission.id }));
    const dense = call('create_mission', { name: 'Often', goal: 'Look.', cron: EVERY_SECOND });
    const { thread } = await user.play([[dense], fire, 'Done.']);

    expect(await errors(thread)).toEqual([
      expect.stringContaining('THREADLOG_TICK_GAP_SECONDS'),
      ...Array(3).fill(expect.stringContaining('THREADLOG_RATE_LIMIT')),
    ]);
    expect(await firings([mission])).toHaveLength(12);
  });

  test("let a mission's turn fire another only once a minute", async () => {
    const user = customer();
    const { body: target } = await create(user);
    const goal = stack.world.script([
      Array.from({ length: 5 }, () => call('fire_mission', { id: target.id })),
      'Done.',
    ]);
    const { body: source } = await create(user, { goal });
    await act(user, source, 'fire');
    await stack.eventOf(source.id, 'ThreadCompleted');

    expect(await errors(source.id)).toEqual(
      Array(4).fill(expect.stringContaining('THREADLOG_TICK_GAP_SECONDS')),
    );
    expect(await firings([target])).toHaveLength(1);
  });
});

test("an admin lists anyone's missions by page, and pauses one", async () => {
  const [ada, bob, namesake] = [
    customer('ada', 'initech'),
    customer('bob', 'initech'),
    customer('ada', 'globex'),
  ];
  const made = await Promise.all(
    [ada, ada, bob, namesake].map(async (user) => (await create(user, { cron: '0 9 1 1 *' })).body),
  );
  const listed = async (query, limit = 1) => {
    const ids = [];
    for (let cursor = ''; cursor !== null;) {
      const page = await stack.ok(
        'GET',
        `/api/missions?limit=${limit}&${query}${cursor && `&cursor=${cursor}`}`,
      );
      expect(page.items.length).toBeLessThanOrEqual(limit);
      ids.push(...page.items.map(({ id }) => id));
      cursor = page.next_cursor;
    }
    return ids.sort();
  };
  const idsAt = (...places) => places.map((place) => made[place].id).sort();
  expect(await listed('tenant=initech')).toEqual(idsAt(0, 1, 2));
  expect(await listed('user=ada')).toEqual(idsAt(0, 1, 3));
  expect(await listed('user=ada&tenant=globex')).toEqual(idsAt(3));
  expect(await listed('everyone=true', 30)).toEqual(expect.arrayContaining(idsAt(0, 1, 2, 3)));
  expect(await listed('')).toEqual([]);
  expect((await bob.http('GET', '/api/missions?user=ada')).status).toBe(403);
  expect((await stack.http('GET', '/api/missions?everyone=true&cursor=x')).status).toBe(400);

  expect((await act(stack, made[0], 'pause')).status).toBe(200);
  expect(await get(ada, made[0])).toMatchObject({ status: 'paused', next_fire_at: null });
});
