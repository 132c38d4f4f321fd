import { randomUUID } from 'node:crypto';
import { deriveId, NO_TOTALS, userMessageId } from '@threadlog/events';
import { positionOf, START } from '@threadlog/log';
import { allIndexed } from '../support/crowd';
import { Link } from '../support/link';
import { json } from '../support/operations';
import { useStack } from '../support/stack';
import { until } from '../support/until';

const stack = useStack();
const MB = 1e6;
const uuids = (count) => Array.from({ length: count }, () => randomUUID());
const found = async (as, q) =>
  (await as.ok('GET', `/api/conversations?${new URLSearchParams({ q, limit: 1 })}`)).items.map(
    ({ id }) => id,
  );

/** Appends to one conversation of Eve's, as a recorder would, so that no engine takes it up. */
function conversation() {
  const conversationId = randomUUID();
  let after = START;
  const append = async (type, data, turnid) => {
    const owner = { userId: 'eve', tenant: 'evil', source: 'recorder' };
    after = positionOf(
      await stack.log.append({ conversationId, ...owner, after, draft: { type, data, turnid } }),
    );
  };
  return {
    id: conversationId,
    async receive(content) {
      const turnId = randomUUID();
      if (after === START) await append('ConversationStarted', {});
      await append('MessageReceived', { content, external: true }, turnId);
      return turnId;
    },
    async answer(turnId, response) {
      await append('ThreadStarted', { agent: 'default', execution_id: randomUUID() }, turnId);
      await append('ThreadCompleted', { response, ...NO_TOTALS }, turnId);
    },
  };
}

const eve = () => stack.actingFor('eve', { tenant: 'evil' });
const searchedWords = async (id) =>
  (await stack.sql('SELECT words FROM search_texts WHERE conversation_id = $1', [id])).flatMap(({ words }) =>
    words.split(' '),
  );

test('while indexing stands still, 20 lists of UUIDs are in history and in search, and so is another tenant’s turn', async () => {
  await stack.sql(`CREATE FUNCTION stand_still() RETURNS trigger LANGUAGE plpgsql
      AS 'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NEW; END';
    CREATE TRIGGER stand_still BEFORE INSERT OR UPDATE ON search_texts
      FOR EACH ROW WHEN (NEW.is_indexed) EXECUTE FUNCTION stand_still()`);
  const session = await stack.storage.pool.connect();
  await session.query('SELECT pg_advisory_lock(7)');
  const lists = Array.from({ length: 20 }, () => uuids(13_000));
  const threads = [];
  for (const list of lists) threads.push((await eve().play(['Noted.'], { prompt: list.join('\n') })).thread);
  await until(
    async () => (await stack.sql('SELECT FROM pg_locks WHERE objid = 7 AND NOT granted')).length > 0,
  );

  const ada = stack.actingFor('ada', { tenant: 'acme' });
  const { thread } = await ada.play(['It was refunded.']);
  expect(await found(ada, 'refunded')).toEqual([thread]);
  const expectFound = async () => {
    for (const id of [lists[0][0], lists[0][300], lists[0].at(-1)])
      expect([await found(eve(), id), await found(stack, id)]).toEqual([[threads[0]], [threads[0]]]);
  };
  await expectFound();
  expect(await json(stack, ['verify'])).toMatchObject({ ok: true });

  await session.query('SELECT pg_advisory_unlock(7)');
  session.release();
  await allIndexed(stack);
  await expectFound();
  expect(await json(stack, ['verify'])).toMatchObject({ ok: true });
  const [{ bytes }] = await stack.sql("SELECT pg_indexes_size('search_texts')::int AS bytes");
  expect(bytes).toBeLessThan(8 * MB);

  await stack.ok('DELETE', `/api/conversations/${threads[0]}`);
  await until(async () => (await searchedWords(threads[0])).length === 0);
  expect(await found(stack, lists[0][0])).toEqual([]);
});

test.each([
  ['UUIDs', uuids(25_000).join(' ')],
  ['one word', uuids(25_000).join('').replaceAll('-', '')],
  [
    'Chinese',
    Array.from({ length: 300_000 }, (_, at) => String.fromCodePoint(0x4e00 + (at % 20_000))).join(''),
  ],
  ['a character that folds into four words', '\ufdfa'.repeat(300_000)],
  ['marks in the wrong order', `a${'\u05b9\u05b0'.repeat(200_000)}`],
])('a message and a reply of %s are searched at both ends, within bounds', async (_, middle) => {
  const chat = conversation();
  const ends = uuids(4);
  await chat.answer(await chat.receive(`${ends[0]} ${middle} ${ends[1]}`), `${ends[2]} ${middle} ${ends[3]}`);
  await stack.history(chat.id);

  for (const id of ends) expect(await found(eve(), id)).toEqual([chat.id]);
  const words = await searchedWords(chat.id);
  expect(new Set(words).size).toBeLessThanOrEqual(2 * 2500);
  expect(words.join(' ').length).toBeLessThan(2 * 100_000);
});

test('long queues are not read from the log again, and each message goes to PostgreSQL once', async () => {
  const links = await Promise.all([stack.env.NATS_URL, stack.env.DATABASE_URL].map((url) => Link.to(url)));
  const clientsOf = (link) => [...link.connections].map(({ sockets }) => sockets[0]);
  const total = (link, count) => clientsOf(link).reduce((sum, socket) => sum + socket[count], 0);
  await stack.projector.stop();
  await stack.run('projector', { NATS_URL: links[0].url, DATABASE_URL: links[1].url });
  try {
    const chats = Array.from({ length: 5 }, conversation);
    const content = 'x'.repeat(0.8 * MB);
    const turns = [];
    for (let round = 0; round < 11; round++) {
      for (const chat of chats) {
        turns.push([chat, await chat.receive(content)]);
        await stack.ok('GET', `/api/gates?thread_id=${chat.id}`);
      }
    }
    for (const [chat, turnId] of turns) await chat.answer(turnId, 'Noted.');
    await stack.ok('GET', `/api/gates?thread_id=${chats.at(-1).id}`);

    const sent = turns.length * content.length;
    expect(total(links[0], 'bytesWritten') / sent).toBeLessThan(1.2);
    expect(total(links[1], 'bytesRead') / sent).toBeLessThan(1.2);
    const stored = (await stack.rows(chats[0].id)).filter(({ role }) => role === 'user');
    expect(stored.map((row) => row.content === content)).toEqual(Array(11).fill(true));
  } finally {
    await stack.projector.stop();
    for (const link of links) link.close();
    await stack.run('projector');
  }
});

test('an upgrade cuts the long texts that an earlier release indexed whole', async () => {
  const chat = conversation();
  const list = uuids(2000);
  const turnId = await chat.receive(list.join(' '));
  await stack.history(chat.id);
  await stack.projector.stop();
  await stack.sql(`ALTER TABLE search_texts DROP is_indexed CASCADE;
    DELETE FROM threadlog_migrations WHERE name LIKE 'BoundSearch%';
    UPDATE search_texts SET words = 'whole' WHERE length(words) > 4000`);
  await stack.sql("INSERT INTO search_texts VALUES ($1, $2, 'owner', 'the sixth row')", [
    chat.id,
    deriveId(userMessageId(chat.id, turnId), 5),
  ]);

  await stack.run('projector');
  await allIndexed(stack);
  expect(await json(stack, ['verify'])).toMatchObject({ ok: true });
  expect(await found(eve(), list.at(-1))).toEqual([chat.id]);
});
