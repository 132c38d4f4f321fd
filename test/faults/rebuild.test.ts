import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { HistoryProjection, TABLES } from '@threadlog/history';
import { rebuild } from '@threadlog/projection';
import { allRows, json } from '../support/operations';
import { useStack } from '../support/stack';
import { Storage } from '../support/storage';
import { keepDoing, until } from '../support/until';
import { call } from '../support/world';

const stack = useStack({ config: { tools: { look: {}, pay: { approval: true } } } });
const playTurn = (options) => stack.play([[call('look'), call('look')], 'Seen.'], options);
const checkpoint = async () =>
  (await stack.sql('SELECT sequence::int, halted FROM threadlog_checkpoints'))[0];
const caughtUp = () => until(async () => (await checkpoint()).sequence === (await stack.log.info()).end);

async function publishAfterHead(thread, change) {
  const { event } = await stack.log.head(thread);
  return stack.storage.publishRaw(thread, {
    ...event,
    id: randomUUID(),
    version: event.version + 1,
    ...change,
  });
}

test('under write load, a rebuild gives the rows that the projector gave, and no read fails', async () => {
  const { thread: paused } = await stack.send([[call('pay')], 'Paid.']);
  const [gate] = await stack.openGates(paused);
  const { thread } = await playTurn();
  const settled = await allRows(stack.storage);
  const history = await stack.history(thread);
  const written = [];
  const statuses = new Set();
  const stopWriting = keepDoing(async () => {
    const sent = await stack.send([[call('look')], 'Seen.']);
    statuses.add((await stack.http('GET', `/api/chat/history?thread_id=${sent.thread}`)).status);
    written.push(sent.thread);
    await sleep(50);
  }, 2);
  const stopReading = keepDoing(() =>
    sleep(20).then(async () => expect(await stack.history(thread)).toEqual(history)),
  );
  try {
    expect(await json(stack, ['verify'])).toMatchObject({ ok: true, differences: [] });
    const before = written.length;
    await json(stack, ['rebuild']);
    expect(written.length).toBeGreaterThan(before);
  } finally {
    await Promise.all([stopWriting(), stopReading()]);
  }
  for (const id of written) expect((await stack.settled(id))[0].response).toBe('Seen.');
  await caughtUp();
  const rebuilt = await allRows(stack.storage);

  expect([...statuses]).toEqual([200]);
  for (const { name } of TABLES) expect(rebuilt[name]).toEqual(expect.arrayContaining(settled[name]));
  // The same log, into an empty database, by a projector alone.
  const other = await Storage.create();
  const projector = stack.spawn(['projector'], { DATABASE_URL: other.databaseUrl });
  try {
    const { sequence } = await checkpoint();
    await until(
      async () =>
        (await other.sql('SELECT sequence::int FROM threadlog_checkpoints'))[0].sequence === sequence,
    );
    expect(await allRows(other)).toEqual(rebuilt);
  } finally {
    await projector.stop();
    await other.destroy();
  }
  await stack.resolve(gate, 'approved');
  expect((await stack.settled(paused))[0].response).toBe('Paid.');
}, 180_000);

test('a rebuild into empty tables finds conversations by the index, and compares with its own settings', async () => {
  await playTurn();
  const other = await Storage.create();
  const { log } = stack;
  const { databaseUrl } = other;
  const projection = new HistoryProjection(log, databaseUrl, console);
  const write = projection.createWriter();
  const scanned = new Set();
  projection.createWriter = () => async (entries, commit) => {
    await write(entries, commit);
    const sql = await commit.transaction();
    const { rows } = await sql.query(
      "SELECT pg_stat_get_xact_tuples_returned('conversations'::regclass)::int AS tuples",
    );
    scanned.add(rows[0].tuples);
    // Only the comparison writes to the live table, so this notes what is in force for it.
    await sql.query(
      `ALTER TABLE public.conversations ADD IF NOT EXISTS settings text,
       ALTER settings SET DEFAULT current_setting('enable_seqscan') || ' ' || current_setting('jit')`,
    );
  };
  try {
    await rebuild({ projection, log, databaseUrl, onProgress() {} });

    expect([...scanned]).toEqual([0]);
    expect(await other.sql('SELECT DISTINCT settings FROM conversations')).toEqual([{ settings: 'on off' }]);
  } finally {
    await other.destroy();
  }
});

test('verify names the rows that differ, and a rebuild mends them under views, grants and a kill', async () => {
  const { thread } = await playTurn();
  await caughtUp();
  const whole = await allRows(stack.storage);
  const [user, , assistant] = await stack.sql(
    'SELECT id FROM conversation_messages WHERE conversation_id = $1 ORDER BY created_at',
    [thread],
  );
  const stray = randomUUID();
  await stack.sql(`
    CREATE VIEW answers AS SELECT * FROM conversation_messages WHERE role = 'assistant';
    GRANT SELECT ON conversation_messages TO pg_monitor;
    UPDATE conversation_messages SET content = 'forged', created_at = created_at + '1 us' WHERE id = '${assistant.id}';
    DELETE FROM conversation_messages WHERE id = '${user.id}';
    INSERT INTO conversations (id, channel, user_id) VALUES ('${stray}', 'stray', 'nobody')`);
  const damaged = await allRows(stack.storage);

  const verified = await json(stack, ['verify'], { code: 1 });
  expect(verified.differences).toHaveLength(3);
  expect(verified.differences).toEqual(
    expect.arrayContaining([
      { table: 'conversations', key: { id: stray }, kind: 'extra', columns: [] },
      { table: 'conversation_messages', key: user, kind: 'missing', columns: [] },
      { table: 'conversation_messages', key: assistant, kind: 'changed', columns: ['content', 'created_at'] },
    ]),
  );

  // Holding a row stops the rebuild in its last transaction, after it has deleted the stray one.
  const holder = await stack.storage.pool.connect();
  const isRebuild = "datname = current_database() AND application_name = 'threadlog rebuild history'";
  try {
    await holder.query(`BEGIN; SELECT FROM conversation_messages WHERE id = '${assistant.id}' FOR UPDATE`);
    const killed = stack.spawn(['rebuild']);
    await until(
      async () =>
        (await stack.sql(`SELECT FROM pg_stat_activity WHERE ${isRebuild} AND wait_event_type = 'Lock'`))[0],
    );
    expect(await stack.cli(['rebuild'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('Another rebuild'),
    });
    await killed.kill();
  } finally {
    holder.release(true);
  }
  await until(async () => (await stack.sql(`SELECT FROM pg_stat_activity WHERE ${isRebuild}`)).length === 0);
  expect(await allRows(stack.storage)).toEqual(damaged);

  const { stdout, stderr } = await stack.cli(['rebuild']);
  expect(stdout).toContain('conversation_messages: 1 added, 0 removed, 1 changed');
  expect(stderr).toMatch(/100%.*events\/s.*left/);
  expect(await allRows(stack.storage)).toEqual(whole);
  expect(await stack.sql('SELECT content FROM answers WHERE id = $1', [assistant.id])).toEqual([
    { content: 'Seen.' },
  ]);
  expect(
    await stack.sql("SELECT has_table_privilege('pg_monitor', 'conversation_messages', 'SELECT') AS kept"),
  ).toEqual([{ kept: true }]);
  await stack.sql('DROP VIEW answers');
}, 180_000);

test('a rebuild lifts a quarantine whose cause is gone, keeps one whose cause remains, and the projector goes on', async () => {
  const [mended, refused] = [await playTurn(), await playTurn()];
  const { event } = await stack.log.head(mended.thread);
  const { seq } = await stack.storage.publishRaw(mended.thread, 'not JSON');
  const later = { id: randomUUID(), version: event.version + 1, type: 'FromALaterRelease' };
  await stack.storage.publishRaw(mended.thread, { ...event, ...later });
  await publishAfterHead(refused.thread, {
    type: 'MessageReceived',
    userid: Array.from({ length: 400 }, randomUUID).join(),
    data: { content: 'Too long a user for the index.', external: true },
  });
  await caughtUp();
  const quarantined = () =>
    stack.sql('SELECT conversation_id FROM conversation_heads WHERE quarantine IS NOT NULL');
  expect(await quarantined()).toHaveLength(2);

  await stack.log.broker.manager.streams.deleteMessage(stack.log.broker.names.stream, seq);
  const { tables } = await json(stack, ['rebuild']);

  expect(tables.conversation_heads).toEqual({ missing: 0, extra: 0, changed: 1 });
  expect(await quarantined()).toEqual([{ conversation_id: refused.thread }]);
  await playTurn({ thread: mended.thread });
  expect(await stack.rows(mended.thread)).toHaveLength(6);
});

test('a rebuild mends a halted projector, but never empties the tables for an empty log', async () => {
  await caughtUp();
  const whole = await allRows(stack.storage);
  await stack.sql('UPDATE threadlog_checkpoints SET sequence = sequence + 5');
  expect(await until(async () => (await checkpoint()).halted)).toContain('`threadlog rebuild`');

  const empty = await Storage.create();
  const refused = await stack
    .cli(['rebuild'], { THREADLOG_NAMESPACE: empty.namespace })
    .finally(() => empty.destroy());
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('The log is empty') });

  await json(stack, ['rebuild']);
  await until(() => stack.projector.isReady());
  expect(await allRows(stack.storage)).toEqual(whole);
  expect((await playTurn()).turn.response).toBe('Seen.');
});

test('tables that were dropped come back: all by themselves, and one by a rebuild', async () => {
  await stack.projector.stop();
  await stack.newThread();
  expect(await json(stack, ['verify'], { code: 1 })).toMatchObject({
    problem: expect.stringContaining('1 events behind'),
    tables: { conversations: { missing: 1 } },
  });

  await stack.sql(`DROP TABLE ${TABLES.map(({ name }) => name)}`);
  await stack.run('projector');
  await caughtUp();
  const whole = await allRows(stack.storage);
  expect(whole.conversations).toHaveLength((await stack.log.info()).conversations);

  await stack.sql('DROP TABLE tool_executions');
  await json(stack, ['rebuild']);
  expect(await allRows(stack.storage)).toEqual(whole);
});
