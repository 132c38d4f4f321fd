import { randomUUID } from 'node:crypto';
import { START } from '@threadlog/log';
import { useStack, withStack } from '../support/stack';
import { Storage } from '../support/storage';
import { never, until } from '../support/until';

const stack = useStack();
const status = async (of = stack) => JSON.parse((await of.cli(['status', '--json'])).stdout);

async function publishAfterHead(thread, change) {
  const { event } = await stack.log.head(thread);
  const next = { ...event, id: randomUUID(), version: event.version + 1 };
  await stack.storage.publishRaw(thread, typeof change === 'string' ? change : { ...next, ...change });
}

test('an unknown event type is skipped', async () => {
  const { thread } = await stack.play(['One.']);
  await publishAfterHead(thread, { type: 'FromALaterRelease', data: { x: 1 } });
  await stack.play(['Two.'], { thread });

  expect((await stack.settled(thread)).map(({ response }) => response)).toEqual(['One.', 'Two.']);
});

test('an event that cannot be projected quarantines its conversation, visibly, and stalls no other', async () => {
  const faults = [
    ['not json', 'it is not JSON'],
    [{ data: { response: 7 } }, 'data.response'],
    [{ version: 99 }, 'a hole'],
    [{ version: 2 }, 'a fork'],
    [{ schemaversion: 2 }, 'upgrade Threadlog'],
    [
      {
        type: 'MessageReceived',
        time: '0000-01-01T00:00:00Z',
        userid: Array.from({ length: 400 }, randomUUID).join(),
        data: { content: 'secret', external: true },
      },
      'SQLSTATE 54000',
    ],
  ];
  const expected = [];
  for (const [change, reason] of faults) {
    const { thread } = await stack.play(['Kept.']);
    await publishAfterHead(thread, change);
    expected.push({ conversation_id: thread, reason: expect.stringContaining(reason) });
  }
  const healthy = await stack.send(['Unharmed.']);

  expect((await stack.settled(healthy.thread))[0].response).toBe('Unharmed.');
  expect((await status()).quarantined).toEqual(
    expected.toSorted((a, b) => a.conversation_id.localeCompare(b.conversation_id)),
  );
  expect(
    await stack.projector.metric(
      'threadlog_projection_failures_total{projection="history",kind="quarantine"',
    ),
  ).toBe(faults.length);
  for (const { conversation_id } of expected) {
    expect(stack.projector.logs).toContainEqual(expect.objectContaining({ level: 'error', conversation_id }));
    expect((await stack.http('GET', `/api/chat/history?thread_id=${conversation_id}`)).status).toBe(503);
    expect(await stack.rows(conversation_id)).toHaveLength(2);
  }
  expect(stack.projector.stderr).not.toContain('secret');
});

test('rows that PostgreSQL refuses early in a large batch hold up none of the writes that were sent after them', () =>
  withStack({ services: [] }, async (own) => {
    const ids = Array.from({ length: 1000 }, () => randomUUID());
    const tooLongToIndex = Array.from({ length: 400 }, randomUUID).join();
    for (const conversationId of ids) {
      const userId = conversationId === ids[300] ? tooLongToIndex : 'ada';
      const draft = { type: 'ConversationStarted', data: { thread_type: 'thread' } };
      await own.log.append({ conversationId, userId, after: START, draft, source: 'gateway' });
    }
    await own.run('projector');
    const heads = await until(async () => {
      const rows = await own
        .sql('SELECT conversation_id, quarantine FROM conversation_heads')
        .catch(() => []);
      return rows.length === ids.length && rows;
    });

    expect(heads.filter(({ quarantine }) => quarantine !== null)).toEqual([
      { conversation_id: ids[300], quarantine: expect.stringContaining('SQLSTATE 54000') },
    ]);
    expect(await own.sql('SELECT count(*)::int FROM conversations')).toEqual([{ count: ids.length - 1 }]);
    expect(own.projector.stderr).not.toContain('transaction is aborted');
  }));

test('a standby takes over from a frozen projector, which writes nothing twice when it wakes', async () => {
  const active = stack.projector;
  await stack.run('projector');
  await until(async () => (await status()).projector.standby === 1);
  active.signal('SIGSTOP');
  const { thread } = await stack.play(['One.']);
  active.signal('SIGCONT');
  await until(async () => (await status()).projector.standby === 1);
  await stack.projector.kill();
  await stack.play(['Two.'], { thread });

  expect((await stack.rows(thread)).map(({ role }) => role)).toEqual([
    'user',
    'assistant',
    'user',
    'assistant',
  ]);
});

test('a backlog of long messages is committed in parts, so that no transaction is long silent', () =>
  withStack({ services: ['engine', 'gateway'] }, async (own) => {
    const MIB = 1024 * 1024;
    const { thread } = await own.send([never]);
    for (let index = 0; index < 24; index++)
      await own.send([], { thread, prompt: `${index} `.padEnd(MIB / 2 - 1024, 'x') });
    await own.run('projector');
    await own.history(thread);

    const commits = await own.sql(
      'SELECT count(*)::int AS turns, sum(length(user_input))::int AS characters FROM turns GROUP BY xmin::text',
    );
    expect(commits.reduce((sum, { turns }) => sum + turns, 0)).toBe(25);
    expect(Math.max(...commits.map(({ characters }) => characters))).toBeLessThanOrEqual(4.5 * MIB);
  }));

test('a message finds its conversation by the index, also if the tables were analysed while small', () =>
  withStack({}, async (own) => {
    await own.play(['First.']);
    await own.sql(`
      ANALYZE;
      CREATE TABLE scanned (tuples bigint);
      CREATE FUNCTION note_scanned() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO scanned VALUES (pg_stat_get_xact_tuples_returned('conversations'::regclass));
        RETURN NULL;
      END $$;
      CREATE TRIGGER note_scanned AFTER INSERT ON conversation_messages EXECUTE FUNCTION note_scanned()`);
    await own.play(['Second.']);

    expect(await own.sql('SELECT DISTINCT tuples::int FROM scanned')).toEqual([{ tuples: 0 }]);
  }));

test('the projector stops, and says why, at a log that was rewound or replaced', () =>
  withStack({}, async (own) => {
    const { thread } = await own.play(['One.']);
    await own.projector.kill();
    const haltsWith = async (reason, env) => {
      const projector = await own.run('projector', env);
      await until(() => projector.logs.some(({ msg }) => msg.includes(reason)));
      expect(await projector.isReady()).toBe(false);
      expect((await status(own)).projector.halted).toContain(reason);
      await projector.kill();
    };

    const other = await Storage.create();
    await haltsWith('the log was replaced', { THREADLOG_NAMESPACE: other.namespace }).finally(() =>
      other.destroy(),
    );
    await own.sql("UPDATE threadlog_checkpoints SET event_id = 'one that the log has lost'");
    await haltsWith('has another event');
    await own.sql('UPDATE threadlog_checkpoints SET sequence = sequence + 5');
    await haltsWith('is behind the database');
    expect(await own.rows(thread)).toHaveLength(2);
  }));
