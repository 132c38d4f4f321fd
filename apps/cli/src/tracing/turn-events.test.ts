import { randomUUID } from 'node:crypto';
import { MemoryServer, positionOf, START } from '@threadlog/log';
import { TurnEvents } from './turn-events';

const usage = { input_tokens: 0, output_tokens: 0, cache_read_tokens: 0, cache_write_tokens: 0 };
let log, reads, turns, conversationId, last;
beforeEach(async () => {
  [{ log }, reads, conversationId, last] = [new MemoryServer().connect(), 0, randomUUID(), undefined];
  turns = new TurnEvents({ readUpTo: (...range) => (reads++, log.readUpTo(...range)) });
  turns.saw(await append('ConversationStarted', undefined, { thread_type: 'thread' }));
});

async function append(type, turnid, data) {
  const after = last ? positionOf(last) : START;
  const draft = { type, turnid, data };
  last = await log.append({ conversationId, after, userId: 'ada', source: 'cli', draft });
  return last;
}

/** Two turns whose events alternate, as when a message is queued behind another. */
async function twoTurns() {
  const ids = [randomUUID(), randomUUID()];
  const all = [];
  for (const [type, data] of [
    ['MessageReceived', { content: 'Hi' }],
    ['ThreadStarted', { agent: 'default', execution_id: randomUUID() }],
    ['ThreadStopped', { reason: 'Enough.', usage, cost_usd: null }],
  ])
    for (const id of ids) all.push(await append(type, id, data));
  const [first, second] = ids.map((id) => all.filter(({ event }) => event.turnid === id));
  return { all, first, second };
}

/** Hands out the events as a subscriber would, and gives those of each turn that ends. */
async function handOut(all) {
  const ended = [];
  for (const stored of all) {
    turns.saw(stored);
    if (stored.event.type !== 'ThreadStopped') continue;
    ended.push(await turns.upTo(stored));
    turns.forget(stored);
  }
  return ended;
}

const eventsOf = (...some) => some.map((turn) => turn.map(({ event }) => event));

test('turns that were seen whole need no read', async () => {
  const { all, first, second } = await twoTurns();
  expect([await handOut(all), reads]).toEqual([eventsOf(first, second), 0]);
});

test.each([0, 1, 2, 3])('a turn is whole though event %i went to another instance', async (place) => {
  const { all, first, second } = await twoTurns();
  expect(await handOut(all.toSpliced(place, 1))).toEqual(eventsOf(first, second));
});

test.each([0, 1, 2, 3])('a turn has each event once though event %i was handed out again', async (place) => {
  const { all, first, second } = await twoTurns();
  expect(await handOut(all.toSpliced(4, 0, all[place]))).toEqual(eventsOf(first, second));
});

test('an end that is tried again gives the same events', async () => {
  const { all, first, second } = await twoTurns();
  expect(await handOut(all.toSpliced(4, 0, all[4]))).toEqual(eventsOf(first, first, second));
});

test('a turn that is too large to keep is read', async () => {
  const { all, first, second } = await twoTurns();
  const large = all.with(2, { ...all[2], bytes: 9 * 2 ** 20 });
  expect([await handOut(large), reads]).toEqual([eventsOf(first, second), 2]);
});

test('nothing is kept of an erased conversation', async () => {
  const { all } = await twoTurns();
  await handOut(all.slice(0, 5));
  turns.saw({ ...all[5], event: { ...all[5].event, type: 'ConversationErased', turnid: undefined } });
  await turns.upTo(all[5]);
  expect(reads).toBe(1);
});

test.each(['MessageJoined', 'MessageWithdrawn'])(
  'nothing is kept of a message after its %s',
  async (type) => {
    const [host, other] = [randomUUID(), randomUUID()];
    const leaving =
      type === 'MessageJoined'
        ? [host, { message_id: other, content: 'Also', iteration: 1 }]
        : [other, { withdrawn_by: 'ada' }];
    const all = [
      await append('MessageReceived', host, { content: 'Hi' }),
      await append('MessageReceived', other, { content: 'Also', steers: host }),
      await append(type, ...leaving),
      await append('ThreadStopped', host, { reason: 'Enough.', usage, cost_usd: null }),
    ];
    // Kept together, the two would be too large, and the turn would have to be read.
    const bytes = 5 * 2 ** 20;
    await handOut(all.with(1, { ...all[1], bytes }).with(3, { ...all[3], bytes }));
    expect(reads).toBe(0);
  },
);
