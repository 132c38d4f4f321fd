import { randomUUID } from 'node:crypto';
import { allIndexed } from '../support/crowd';
import { attachment } from '../support/files';
import { allRows, json } from '../support/operations';
import { clientOf } from '../support/sse';
import { useStack } from '../support/stack';
import { latch, until } from '../support/until';
import { call } from '../support/world';

const stack = useStack({
  config: { tools: { refund: { approval: true } } },
  env: { THREADLOG_RATE_LIMIT: '0' },
});

const list = (as, query) => as.ok('GET', `/api/conversations?${new URLSearchParams(query)}`);
const found = async (as, query) => (await list(as, query)).items.map(({ id }) => id);

describe('search', () => {
  const TEXTS = {
    order: ['Where is my order (ZX-4471)?', 'It was refunded on Monday.'],
    nearMiss: ['ZX-4472 and 4471', 'Noted.'],
    signs: [`100% of C:\\temp isn't "mine" & a|b <-> snake_case:* \0`, '🎉 Done'],
    scripts: ['Grüße aus der Straße, ΟΔΟΣ, Привет, İstanbul, café', '注文はどこですか'],
    long: [`${'filler '.repeat(2999)}AB-12 ${'more '.repeat(100_000)}needle`, 'x'.repeat(5000)],
  };
  const ids = {};
  let ada;
  beforeAll(async () => {
    ada = stack.actingFor('ada', { tenant: 'acme' });
    for (const [name, [prompt, reply]] of Object.entries(TEXTS))
      ids[name] = (await ada.play([reply], { prompt })).thread;
    ids.file = (
      await ada.play(['Read.'], { attachments: [attachment('Quarterly.txt', 'text/plain', 'x')] })
    ).thread;
    ids.open = (await ada.send([[call('refund')]], { prompt: 'An unfinished turn' })).thread;
    await ada.openGates(ids.open);
    // With a limit of 1, these are all that is read through before the index is asked.
    for (let index = 0; index < 10; index++) await stack.history(await ada.newThread());
    await allIndexed(stack);
  });

  test.each([
    ['order', ['ZX-4471', 'zx-4471', ' zx-4471 ', 'ＺＸ－４４７１', 'REFUND', 'monday order', '(zx-4471)?']],
    [
      'signs',
      ['%', '100%', '_', '\\', 'c:\\temp', "isn't", '"mine"', '&', 'a|b', '<->', 'case:*', '\0', '🎉'],
    ],
    ['scripts', ['GRÜSSE', 'strasse', 'οδος', 'ПРИВЕТ', 'istanbul', 'cafe', 'cafe\u0301', 'どこ', '注文']],
    ['long', ['ab-12', 'needle', 'x'.repeat(200)]],
    ['file', ['quarterly']],
    ['open', ['unfinished']],
    [undefined, ['zx-4473', 'order straße', '10%', "'; DROP TABLE turns; --", '!', 'こど', '\\\\']],
  ])('finds %s, among the newest and through the index', async (name, queries) => {
    for (const q of queries) {
      const expected = [q, name ? [ids[name]] : []];
      expect([q, await found(ada, { q })]).toEqual(expected);
      expect([q, await found(ada, { q, limit: 1 })]).toEqual(expected);
      expect([q, await found(stack, { q, tenant: 'acme', limit: 1 })]).toEqual(expected);
    }
  });

  test('uses its indexes', async () => {
    const scans = async () =>
      (
        await stack.sql(
          "SELECT idx_scan::int FROM pg_stat_user_indexes WHERE indexrelname LIKE 'idx_search_texts%' AND schemaname = current_schema()",
        )
      ).map(({ idx_scan }) => idx_scan);
    await until(async () => {
      await Promise.all([ada, stack].map((as) => found(as, { q: 'zx-4471', limit: 1 })));
      return (await scans()).filter((count) => count > 0).length === 2;
    });
  });

  test('shows each caller their own, and an admin anyone', async () => {
    const word = randomUUID();
    const [namesake, plain] = [
      stack.actingFor('ada', { tenant: 'globex' }),
      stack.as(await stack.user('ada')),
    ];
    const threads = [];
    for (const user of [ada, ada, namesake, plain, stack]) threads.push((await user.play([word])).thread);
    const [own, hidden, ofNamesake, ofPlain] = threads;
    await ada.ok('DELETE', `/api/conversations/${hidden}`);

    for (const [user, thread] of [
      [ada, own],
      [namesake, ofNamesake],
      [plain, ofPlain],
    ])
      expect(await found(user, { q: word })).toEqual([thread]);
    expect(await found(stack, { q: word })).toEqual(threads.toReversed());
    expect(await found(stack, { q: word, user: 'ada' })).toEqual([ofPlain, ofNamesake, hidden, own]);
    expect((await list(stack, { q: word, user: 'ada', tenant: 'acme' })).items).toMatchObject([
      { id: hidden, user_id: 'ada', tenant: 'acme', hidden: true },
      { id: own, title: expect.stringMatching(/^prompt/), turn_count: 1 },
    ]);
    for (const query of ['user=admin', 'tenant=globex'])
      expect((await ada.http('GET', `/api/conversations?${query}`)).status).toBe(403);
  });

  test('pages without a gap or a repeat, with and without words', async () => {
    const user = stack.as(await stack.user('pager'));
    const threads = [];
    for (let index = 0; index < 40; index++)
      threads.unshift((await user.play([index % 19 === 0 ? 'A rare reply.' : 'A reply.'])).thread);
    const client = clientOf(stack, user.token);
    for (const [q, limit, expected] of [
      [undefined, 7, threads],
      [' ', 40, threads],
      ['reply', 3, threads],
      ['rare', 1, [threads[1], threads[20], threads[39]]],
    ]) {
      const seen = [];
      for (let cursor; cursor !== null;) {
        const page = await client.conversations({ q, limit, cursor });
        expect(page.items.length).toBeGreaterThan(0);
        seen.push(...page.items.map(({ id }) => id));
        cursor = page.next_cursor;
      }
      expect(seen).toEqual(expected);
    }
  });

  test('finds an old conversation whose words are each in very many others', async () => {
    const user = stack.as(await stack.user('talker'));
    const { thread: old } = await user.play(['Alpha and omega.']);
    for (const word of ['Alpha', 'Omega']) {
      for (let index = 0; index < 6; index++) await user.play([`${word}.`.repeat(15_000)]);
    }
    expect(await found(user, { q: 'alpha omega', limit: 1 })).toEqual([old]);
  });

  test.each([`q=${'x'.repeat(201)}`, 'q=a&q=b', 'cursor=nonsense', 'limit=0', 'user=%00'])(
    'refuses %.20s',
    async (query) => {
      expect((await stack.http('GET', `/api/conversations?${query}`)).status).toBe(400);
    },
  );
});

describe('a title and a rating', () => {
  const rename = (thread, title) => stack.http('PATCH', `/api/conversations/${thread}`, { title });
  const rate = (thread, turn, body) =>
    stack.http('PUT', `/api/conversations/${thread}/turns/${turn}/feedback`, body);

  test('are events that replace the ones before, disturb no running turn, and survive a rebuild', async () => {
    const client = clientOf(stack);
    const { thread, turnId, turn } = await stack.play(['One.']);
    const hold = latch();
    await stack.send([{ text: 'Two.', hold }], { thread });
    await client.rename(thread, 'Aardvark');
    expect(await client.rename(thread, '  <b>Zebra</b> 🦓 ')).toMatchObject({
      id: thread,
      title: '<b>Zebra</b> 🦓',
    });
    await client.giveFeedback(thread, turnId, { score: 1, comment: 'Good' });
    expect((await rate(thread, turn.user_message_id, { score: -1 })).body).toEqual({ score: -1 });
    hold.open();

    const turns = await stack.settled(thread);
    expect(turns.map(({ response, feedback }) => [response, feedback])).toEqual([
      ['One.', { score: -1 }],
      ['Two.', undefined],
    ]);
    expect((await stack.events(thread, 'FeedbackGiven')).map(({ data }) => data.turn_id)).toEqual([
      turnId,
      turnId,
    ]);
    const before = await allRows(stack.storage);
    await stack.sql(
      "DELETE FROM turn_feedback; DELETE FROM search_texts; UPDATE conversation_heads SET title = 'Lost'",
    );
    await json(stack, ['rebuild']);
    expect(await allRows(stack.storage)).toEqual(before);
    expect([await found(stack, { q: 'zebra' }), await found(stack, { q: 'aardvark' })]).toEqual([
      [thread],
      [],
    ]);
    expect((await client.state(thread)).turns[0].feedback).toEqual({ score: -1 });
  });

  test('a title that was set before the first message stays', async () => {
    const thread = await stack.newThread();
    await rename(thread, 'Mine');
    await stack.play(['One.'], { thread });
    expect((await clientOf(stack).state(thread)).conversation.title).toBe('Mine');
  });

  test('that are wrong are refused, and leave no event', async () => {
    const [{ thread, turnId }, other] = [await stack.play(['One.']), await stack.play(['Other.'])];
    const before = await stack.events(thread);
    const answers = await Promise.all([
      ...['', ' \n', '\u200b', 'x'.repeat(201), 7, null].map((title) => rename(thread, title)),
      ...[{ score: 0 }, { score: 0.5 }, { score: 1, comment: 'x'.repeat(2001) }, { score: '1' }, {}].map(
        (body) => rate(thread, turnId, body),
      ),
      ...[other.turnId, 'first'].map((turn) => rate(thread, turn, { score: 1 })),
    ]);
    expect(answers.map(({ status }) => status)).toEqual([
      400, 400, 400, 400, 422, 422, 400, 400, 400, 422, 422, 404, 400,
    ]);
    expect(await stack.events(thread)).toEqual(before);
  });
});
