import { randomBytes, randomUUID } from 'node:crypto';
import { DamagedLogError, isAfter, LOG_START, namedBody, positionOf, START } from '@threadlog/log';
import { createEngine } from '@threadlog/runtime';
import { scriptedAgents } from '../support/scripted-agents';
import { never, until } from '../support/until';
import { describeEachVersion } from './versions';

const MESSAGE = { type: 'MessageReceived', data: { content: 'Hello.', external: false } };
const RENAMING = { type: 'ConversationRenamed', data: { title: 'Hello', renamed_by: 'ada' } };

describeEachVersion(({ one, other }) => {
  const append = (conversationId, after, draft = RENAMING, more = {}) =>
    one.log.append({ conversationId, after, userId: 'ada', source: 'cli', draft, ...more });

  async function conversationOf(length) {
    const [id, stored] = [randomUUID(), []];
    while (stored.length < length)
      stored.push(await append(id, stored.length ? positionOf(stored.at(-1)) : START));
    return { id, stored };
  }

  describe('the log', () => {
    test('of writers racing for a position exactly one wins', async () => {
      const { id, stored } = await conversationOf(1);
      const results = await Promise.all(Array.from({ length: 20 }, () => append(id, positionOf(stored[0]))));

      expect(await other.log.read(id)).toEqual([
        stored[0],
        ...results.filter((result) => result !== 'conflict'),
      ]);
      expect(await other.log.read(id)).toHaveLength(2);
    });

    test('a stale or rewound position is a conflict, even with a version that is still free', async () => {
      const { id, stored } = await conversationOf(2);
      const elsewhere = (await conversationOf(1)).stored[0];

      expect(await append(id, { version: 2, cursor: stored[0].cursor })).toBe('conflict');
      expect(await append(id, { version: 7, cursor: elsewhere.cursor })).toBe('conflict');
      expect(await append(id, START)).toBe('conflict');
    });

    test('an append that is repeated with its event id is stored once, and succeeds both times', async () => {
      const [id, draft] = [randomUUID(), { ...RENAMING, id: randomUUID() }];
      const first = await append(id, START, draft);

      expect((await append(id, START, draft)).cursor).toBe(first.cursor);
      expect(await one.log.read(id)).toEqual([first]);
    });

    test.each([
      ['*', START, RENAMING],
      [randomUUID().toUpperCase(), START, RENAMING],
      [randomUUID(), { version: 0 }, RENAMING],
      [randomUUID(), { version: 0, cursor: '0' }, RENAMING],
      [randomUUID(), START, { type: 'MessageReceived', data: {} }],
    ])('an append that would be unguarded or invalid is refused (%#)', async (id, after, draft) => {
      await expect(append(id, after, draft)).rejects.toThrow(TypeError);
    });

    test.each([5, 40])('a conversation of %i events reads in order, from any position', async (length) => {
      const [{ id, stored }] = await Promise.all([conversationOf(length), conversationOf(length)]);
      const { log } = other;

      expect(await log.read(id)).toEqual(stored);
      expect(await log.read(id, positionOf(stored[1]))).toEqual(stored.slice(2));
      expect(await log.readUpTo(stored[3], positionOf(stored[0]))).toEqual(stored.slice(1, 4));
      expect(await log.readUpTo(stored[1], positionOf(stored[3]))).toEqual([]);
      expect([await log.head(id), await log.lastEntry(id)]).toEqual([stored.at(-1), stored.at(-1)]);
    });

    test('a conversation that never began has no head, and an erased one only its tombstone', async () => {
      const { id, stored } = await conversationOf(2);
      const usage = { input_tokens: 0, output_tokens: 0, cache_read_tokens: 0, cache_write_tokens: 0 };
      const tombstone = await append(id, positionOf(stored[1]), {
        type: 'ConversationErased',
        data: { usage, cost_usd: '0' },
      });

      expect([await one.log.head(randomUUID()), await one.log.read(randomUUID())]).toEqual([undefined, []]);
      expect(await one.log.read(id)).toEqual([tombstone]);
    });

    test('an event too large for a message reads back whole', async () => {
      const [id, content] = [randomUUID(), 'é'.repeat(400_000)];
      await append(id, START, { type: 'MessageReceived', data: { content, external: true } });
      expect((await other.log.read(id))[0].event.data.content).toBe(content);
    });

    test('cursors rise through the whole log, and bound a read of it', async () => {
      const before = await one.log.info();
      const [first, second] = [await conversationOf(2), await conversationOf(2)];
      const after = await one.log.info();
      const between = async (...bounds) => {
        const entries = [];
        for await (const entry of other.log.between(...bounds)) entries.push(entry);
        return entries;
      };

      expect([isAfter(after.end, before.end), isAfter(before.end, LOG_START)]).toEqual([true, true]);
      expect(after).toMatchObject({
        identity: before.identity,
        end: second.stored[1].cursor,
        events: before.events + 4,
        conversations: before.conversations + 2,
      });
      expect(await between(before.end, after.end)).toEqual([...first.stored, ...second.stored]);
      expect(await between(first.stored[0].cursor, second.stored[0].cursor)).toEqual([
        first.stored[1],
        second.stored[0],
      ]);
      expect(await between(LOG_START, after.end, first.id)).toEqual(first.stored);
    });

    test('a waking event goes first to its writer, and comes back until it is done; others wake nobody', async () => {
      const [writer, id, stopping] = [randomUUID(), randomUUID(), new AbortController()];
      const deliveries = [];
      const take = (engineId) => (wakeUp) => {
        if (wakeUp.conversationId !== id) return wakeUp.done();
        deliveries.push({ engineId, cursor: wakeUp.cursor, isFirst: wakeUp.isFirstDelivery });
        if (deliveries.length < 3) wakeUp.comeBackIn(1);
        else wakeUp.done();
      };
      const taking = [
        one.log.takeWakeUps('another', take('another'), stopping.signal),
        other.log.takeWakeUps(writer, take(writer), stopping.signal),
      ];
      await until(async () => (await other.log.info()) && other.log.isConnected);
      const quiet = await append(id, START, RENAMING, { engineId: writer });
      const { cursor } = await append(id, positionOf(quiet), MESSAGE, { engineId: writer });
      await until(() => deliveries.length === 3).finally(() => stopping.abort());
      await Promise.all(taking);

      expect(deliveries).toMatchObject([
        { engineId: writer, cursor, isFirst: true },
        { cursor, isFirst: false },
        { cursor, isFirst: false },
      ]);
    });

    test('a wake-up that was sent away for long can be called back', async () => {
      const [id, stopping, deliveries] = [randomUUID(), new AbortController(), []];
      const take = (wakeUp) => {
        if (wakeUp.conversationId !== id) return wakeUp.done();
        deliveries.push(wakeUp);
        if (wakeUp.isFirstDelivery) wakeUp.comeBackIn(3_600_000);
      };
      const taking = one.log.takeWakeUps(randomUUID(), take, stopping.signal);
      await append(id, START, MESSAGE);
      await until(() => deliveries.length === 1);
      await one.log.info();
      deliveries[0].comeBackIn(1);
      await until(() => deliveries.length === 2).finally(() => stopping.abort());
      deliveries[1].done();
      await taking;

      expect(deliveries[1].cursor).toBe(deliveries[0].cursor);
    });
  });

  describe('bodies', () => {
    test.each(['', 'é😀', 'half \ud83d a pair', 'x'.repeat(300_000)])(
      'a text comes back as it was (%#)',
      async (text) => {
        expect(await other.log.bodies.get(await one.log.bodies.put(randomUUID(), text))).toBe(text);
      },
    );

    test('of writers that race with a named body, one stores it', async () => {
      const body = namedBody(randomUUID(), randomBytes(700_000));
      const areNew = await Promise.all([one, other, one, other].map(({ log }) => log.bodies.putOnce(body)));

      expect(areNew.filter(Boolean)).toHaveLength(1);
      expect(body.data.equals(await other.log.bodies.getBytes(body.ref))).toBe(true);
    });

    test('equal texts of a conversation share a body', async () => {
      const id = randomUUID();
      const [first, second] = [
        await one.log.bodies.put(id, 'Same.'),
        await other.log.bodies.put(id, 'Same.'),
      ];

      expect([second, await one.log.bodies.get(first)]).toEqual([first, 'Same.']);
      expect((await one.log.bodies.put(randomUUID(), 'Same.')).key).not.toBe(first.key);
    });

    test('bytes come back until they are erased', async () => {
      const bytes = randomBytes(1000);
      const ref = await one.log.bodies.putBytes(randomUUID(), bytes);
      expect(bytes.equals(await other.log.bodies.getBytes(ref))).toBe(true);

      await one.log.bodies.remove(ref.key);
      await expect(other.log.bodies.getBytes(ref)).rejects.toThrow(DamagedLogError);
    });
  });

  describe('state', () => {
    test('an update needs the revision that the key has', async () => {
      const { state } = one.log;
      expect(await state.update('counted', { n: 1 }, 0)).toBe(true);
      const { revision } = await state.get('counted');

      expect(await other.log.state.update('counted', { n: 2 }, 0)).toBe(false);
      expect(await other.log.state.update('counted', { n: 3 }, revision)).toBe(true);
      expect(await state.update('counted', { n: 4 }, revision)).toBe(false);
      expect((await state.get('counted')).value).toEqual({ n: 3 });
    });

    test('of racing first values one stands, until the key is deleted', async () => {
      const [first, second] = await Promise.all([
        one.log.state.putIfAbsent('raced', 1),
        other.log.state.putIfAbsent('raced', 2),
      ]);
      expect(first).toBe(second);

      await one.log.state.delete('raced');
      expect(await other.log.state.get('raced')).toBeUndefined();
      expect(await other.log.state.update('raced', 3, 0)).toBe(false);
      expect(await other.log.state.putIfAbsent('raced', 4)).toBe(4);
    });

    test('a deleted key whose marker is dropped is as new, and a value is no marker', async () => {
      const { state } = one.log;
      for (const key of ['dropped.a', 'dropped.b']) await state.put(key, key);
      await state.delete('dropped.a');
      await Promise.all(
        [one, other].flatMap(({ log }) => ['dropped.a', 'dropped.b'].map((key) => log.state.dropMarker(key))),
      );

      expect(await state.values('dropped.*')).toEqual(['dropped.b']);
      expect(await state.update('dropped.a', 'again', 0)).toBe(true);
    });

    test('a pattern finds the values that there are, and then each change', async () => {
      const { state } = one.log;
      for (const key of ['found.a', 'found.b', 'found.a.deeper', 'other.a']) await state.put(key, key);
      await state.delete('found.b');
      expect(await other.log.state.values('found.*')).toEqual(['found.a']);

      const [stopping, seen] = [new AbortController(), new Map()];
      const following = (async () => {
        for await (const { key, value } of other.log.state.follow('found.*', stopping.signal))
          seen.set(key, value);
      })();
      await until(() => seen.has('found.a'));
      await state.delete('found.a');
      await state.put('found.c', 'new');
      await until(() => seen.has('found.c')).finally(() => stopping.abort());
      await following;
      expect(Object.fromEntries(seen)).toEqual({ 'found.c': 'new' });
    });

    test('each text gets a key of its own', async () => {
      const id = randomUUID();
      const keys = [await one.log.state.putText(id, 'one'), await one.log.state.putText(id, 'two')];
      const entries = await Promise.all(keys.map((key) => other.log.state.get(key)));
      expect(entries.map(({ value }) => value)).toEqual(['one', 'two']);
    });
  });

  describe('the bus', () => {
    const request = { type: 'ListAgents', caller: { userId: 'ada' } };
    const subscribed = (client, unsubscribe) => client.log.info().then(() => unsubscribe);

    test('a command reaches the engine that it names, or any, and says so if it reaches none', async () => {
      const leave = await subscribed(
        other,
        other.bus.takeCommands('e1', async (heard) => ({ heard })),
      );
      expect(await one.bus.command(request, 10_000, 'e1')).toEqual({ heard: request });
      expect(await one.bus.command(request, 10_000)).toEqual({ heard: request });
      expect(await one.bus.command(request, 10_000, 'e2')).toBe('absent');
      expect(await one.bus.rollCall(10_000)).toEqual(['e1']);

      await subscribed(other, leave());
      expect(await one.bus.command(request, 10_000)).toBe('absent');
      expect(await one.bus.rollCall(100)).toEqual([]);
    });

    test('a command to any engine reaches only one, and is late if that one does not answer', async () => {
      let heard = 0;
      const ignore = () => (heard++, never());
      const leaves = [
        await subscribed(one, one.bus.takeCommands('e1', ignore)),
        await subscribed(other, other.bus.takeCommands('e2', ignore)),
      ];
      expect(await one.bus.command(request, 20)).toBe('late');
      await Promise.all([one.log.info(), other.log.info()]);
      expect(heard).toBe(1);
      await Promise.all([subscribed(one, leaves[0]()), subscribed(other, leaves[1]())]);
    });

    test('a nudge shows whether its engine is there', async () => {
      const nudged = [];
      const leave = await subscribed(
        other,
        other.bus.onNudge('e1', (id) => nudged.push(id)),
      );
      expect(await one.bus.nudge('e1', 'c1', 10_000)).toBe(true);
      await subscribed(other, leave());

      expect(await one.bus.nudge('e1', 'c2', 10_000)).toBe(false);
      expect(nudged).toEqual(['c1']);
    });

    test("deltas reach only their person's listeners, in order, and the text so far whoever asks", async () => {
      const [conversation_id, heard, stopping] = [randomUUID(), [], new AbortController()];
      const delta = (text) => ({ conversation_id, text });
      const hear = ({ text }) => heard.push(text);
      const leaves = [
        await subscribed(other, other.bus.onDeltas('ada', hear)),
        await subscribed(
          one,
          one.bus.onAskForText((...asked) => [delta(asked.join(' '))]),
        ),
      ];
      one.bus.publishDelta('ada', delta('one'));
      one.bus.publishDelta('ada', delta('two'));
      one.bus.publishDelta('bob', { conversation_id: randomUUID(), text: 'private' });
      other.bus.askerForText('ada', hear, stopping.signal)(conversation_id);
      await until(() => heard.length === 3);
      for (const leave of [...leaves, () => stopping.abort()]) leave();

      expect(heard).toEqual(['one', 'two', `ada ${conversation_id}`]);
    });

    test('an announcement reaches every listener to its topic', async () => {
      const heard = [];
      for (const client of [one, other])
        await subscribed(
          client,
          client.bus.onAnnouncement('notice', (text) => heard.push(text)),
        );
      one.bus.announce('token-revoked', 'not this');
      one.bus.announce('notice', 'this');
      await until(() => heard.length === 2);
      expect(heard).toEqual(['this', 'this']);
    });
  });

  test('two engines live in one process, and one takes over the thread that the other hands on', async () => {
    const counted = [0, 0];
    const engines = await Promise.all(
      [one, other].map(async (client, index) => {
        const agents = await scriptedAgents(index === 0 ? never : () => 'Done.');
        const metrics = {
          appended: () => counted[index]++,
          conflicted() {},
          slotsChanged() {},
          queueChanged() {},
          waitedForSlot() {},
        };
        return createEngine({ agents, ...client, metrics });
      }),
    );
    const { id } = await conversationOf(1);
    const events = async () => (await one.log.read(id)).map(({ event }) => event);
    const message = {
      conversationId: id,
      messageId: randomUUID(),
      content: 'Go.',
      caller: { userId: 'ada' },
    };
    await Promise.all(engines.map((engine) => engine.start()));
    await one.bus.command({ type: 'SendMessage', ...message }, 10_000, engines[0].id);
    await until(async () => (await events()).length === 3);
    await engines[0].stop();
    await until(async () => (await events()).at(-1).type === 'ThreadCompleted').finally(() =>
      engines[1].stop(),
    );

    expect((await events()).slice(1).map(({ type, data }) => [type, data.engine_id])).toEqual([
      ['MessageReceived', undefined],
      ['ThreadStarted', engines[0].id],
      ['ThreadReleased', engines[0].id],
      ['ThreadResumed', engines[1].id],
      ['StepCompleted', undefined],
      ['ThreadCompleted', undefined],
    ]);
    expect(counted[0]).toBeGreaterThanOrEqual(3);
    expect(counted[1]).toBeGreaterThanOrEqual(3);
  });
});
