import { useStack } from '../support/stack';
import { until } from '../support/until';

const stack = useStack({
  config: { agents: { default: { maxContextMessages: 4 } } },
  env: { THREADLOG_RATE_LIMIT: '0' },
});

/** The log's bytes and those of every live row. */
async function storedBytes() {
  const tables = await stack.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'");
  const rows = tables
    .map(({ tablename }) => `SELECT pg_column_size(t) AS size FROM ${tablename} t`)
    .join(' UNION ALL ');
  const [{ bytes }] = await stack.sql(`SELECT sum(size)::int AS bytes FROM (${rows}) sizes`);
  return bytes + (await stack.log.info()).bytes;
}

test('fault 16: over 1,000 turns, the last hundred take no more storage than the first', async () => {
  const thread_id = await stack.newThread();
  const content = stack.world.script(['Noted.']);
  await stack.history(thread_id);
  const sizes = [await storedBytes()];
  for (let turns = 100; turns <= 1000; turns += 100) {
    await Promise.all(
      Array.from({ length: 100 }, () => stack.ok('POST', '/api/chat/send', { thread_id, content })),
    );
    await until(async () => (await stack.rows(thread_id)).length === 2 * turns);
    sizes.push(await storedBytes());
  }

  const [first, last] = [sizes[1] - sizes[0], sizes[10] - sizes[9]];
  // Versions and sequences gain a digit or two.
  expect(last / first).toBeCloseTo(1, 1);
}, 240_000);
