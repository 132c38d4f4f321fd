import { addCrowd } from '../support/crowd';
import { clientOf } from '../support/sse';
import { useStack } from '../support/stack';
import { until } from '../support/until';

const stack = useStack({ env: { THREADLOG_USER_READS: '8' } });
const statuses = async (answers) => (await Promise.all(answers)).map(({ status }) => status).sort();

/** While `work` runs, every read of stats stands still on its connection, as a slow one would. */
async function withStatsHeld(work) {
  const session = await stack.storage.pool.connect();
  await session.query('BEGIN; LOCK erased_spend');
  try {
    return await work();
  } finally {
    await session.query('ROLLBACK');
    session.release();
  }
}

const connectionsHeld = async () =>
  (
    await stack.sql(
      "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'",
    )
  ).length;

test('one person’s 60 reads hold 4 connections, and those past the limit are refused at once', async () => {
  const eve = stack.actingFor('eve', { tenant: 'evil' });
  const namesake = stack.actingFor('eve', { tenant: 'acme' });
  const { thread } = await namesake.play(['Hello.']);

  const answers = await withStatsHeld(async () => {
    const refused = [];
    const asked = Array.from({ length: 60 }, () => eve.http('GET', '/api/stats'));
    for (const answer of asked) void answer.then((early) => refused.push(early));
    await until(async () => refused.length === 52 && (await connectionsHeld()) >= 4);

    expect(refused[0].body).toContain('8 reads of history under way (THREADLOG_USER_READS)');
    expect(refused[0].headers.get('retry-after')).toBe('1');
    expect((await eve.http('GET', '/api/conversations')).status).toBe(429);
    expect(
      (await eve.http('POST', '/api/chat/approval', { request_id: thread, action: 'deny' })).status,
    ).toBe(429);
    expect((await namesake.history(thread)).turns).toHaveLength(1);
    expect(await stack.gateway.isReady()).toBe(true);
    expect(await connectionsHeld()).toBe(4);
    return asked;
  });
  expect(await statuses(answers)).toEqual([...Array(8).fill(200), ...Array(52).fill(429)]);
  expect((await eve.http('GET', '/api/stats')).status).toBe(200);
});

test('a backend is not refused, whether it names its users or reads as the admin', async () => {
  const readers = Array.from({ length: 20 }, (_, index) => [stack, stack.actingFor(`user-${index}`)]).flat();
  const answers = await withStatsHeld(async () => {
    const asked = readers.map((reader) => reader.http('GET', '/api/stats'));
    await until(async () => (await connectionsHeld()) === 10);
    return asked;
  });
  expect(await statuses(answers)).toEqual(Array(40).fill(200));
});

describe('an admin’s stats', () => {
  beforeAll(() =>
    addCrowd(stack, 250, {
      user: "'user-' || n",
      tenant: "'tenant-' || n % 120",
      tool: "'tool-' || n % 110",
      daysAgo: 2,
    }),
  );

  test('come in pages, dearest first, with every day in the first', async () => {
    const client = clientOf(stack);
    const pages = [await client.stats({ until: new Date(Date.now() - 86_400_000).toISOString() })];
    while (pages.at(-1).next_cursor) pages.push(await client.stats({ cursor: pages.at(-1).next_cursor }));

    const sizes = (list) => pages.map((page) => page[list]?.length ?? 0);
    expect(['users', 'tenants', 'tools', 'models'].map(sizes)).toEqual([
      [100, 100, 50],
      [100, 20, 0],
      [100, 10, 0],
      [1, 0, 0],
    ]);
    const users = pages.flatMap((page) => page.users);
    expect(new Set(users.map(({ user_id }) => user_id)).size).toBe(250);
    const costs = users.map(({ cost_usd }) => Number(cost_usd));
    expect(costs).toEqual(costs.toSorted((a, b) => b - a));
    expect(pages.map(({ days }) => days.reduce((sum, { calls }) => sum + calls, 0))).toEqual([250, 0, 0]);
  });

  test('keep their order while people go on spending', async () => {
    const client = clientOf(stack);
    const whole = await client.stats({ limit: 1000 });
    const first = await client.stats({ limit: 200 });
    await addCrowd(stack, 6, { user: "'late-' || n", tenant: "'late'", daysAgo: -1 });
    const second = await client.stats({ limit: 200, cursor: first.next_cursor });
    expect([...first.users, ...second.users]).toEqual(whole.users);
  });

  test.each(['cursor=nonsense', 'limit=0', 'limit=1001'])('refuse %s', async (query) => {
    expect((await stack.http('GET', `/api/stats?${query}`)).status).toBe(400);
  });
});
