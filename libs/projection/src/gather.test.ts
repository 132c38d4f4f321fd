import { gathered } from './gather';

const entry = (cursor, type = 'ActionStarted', bytes = 500) => ({
  conversationId: 'c',
  cursor,
  bytes,
  event: { type, turnid: 't' },
});
const cursors = ({ entries }) => entries.map(({ cursor }) => cursor);
const never = new Promise(() => {});

async function* source(batches, ending) {
  yield* batches;
  await ending;
}

test('batches that have arrived are joined in order, up to a size, and an idle one is passed on', async () => {
  const large = 3 * 1024 * 1024;
  const batches = [
    [],
    [entry(1)],
    [entry(2, 'ActionExecuted', large)],
    [entry(3, 'ActionExecuted', large)],
    [entry(4)],
  ];
  const seen = [];
  for await (const batch of gathered(source(batches))) seen.push(cursors(batch));
  expect(seen).toEqual([[], [1, 2, 3], [4]]);
});

test('an event in mid-turn waits for a time, and the end of a turn for none', async () => {
  jest.useFakeTimers({ doNotFake: ['setImmediate', 'nextTick'] });
  try {
    const ended = await gathered(source([[entry(1)], [entry(2, 'ThreadCompleted')]], never)).next();
    expect(cursors(ended.value)).toEqual([1, 2]);

    const waiting = gathered(source([[entry(1)]], never)).next();
    const early = new Promise((resolve) => setImmediate(() => setImmediate(resolve, 'waits')));
    expect(await Promise.race([waiting, early])).toBe('waits');
    jest.runAllTimers();
    expect(cursors((await waiting).value)).toEqual([1]);
  } finally {
    jest.useRealTimers();
  }
});

test('the end of a turn does not wait after a batch of several conversations either', async () => {
  jest.useFakeTimers({ doNotFake: ['setImmediate', 'nextTick'] });
  try {
    let goOn;
    async function* busy() {
      yield [entry(1, 'ThreadCompleted'), { ...entry(2), conversationId: 'other' }];
      await new Promise((resolve) => (goOn = resolve));
      yield* source([[entry(3, 'ThreadCompleted')]], never);
    }
    const batches = gathered(busy());
    expect(cursors((await batches.next()).value)).toEqual([1, 2]);
    goOn();
    expect(cursors((await batches.next()).value)).toEqual([3]);
  } finally {
    jest.useRealTimers();
  }
});

test.each([
  ['while they keep coming, but for 40 ms at most', 9, [1, 2, 3, 4, 5]],
  ['only until there is a pause', 11, [1]],
])('events in mid-turn are joined %s', async (_rule, gapMs, joined) => {
  async function* spaced() {
    for (let cursor = 1; ; cursor++) {
      yield [entry(cursor)];
      await new Promise((resolve) => setTimeout(resolve, gapMs));
    }
  }
  jest.useFakeTimers();
  try {
    const first = gathered(spaced()).next();
    await jest.advanceTimersByTimeAsync(100);
    expect(cursors((await first).value)).toEqual(joined);
  } finally {
    jest.useRealTimers();
  }
});

test('an outage while a batch is being written is thrown after it', async () => {
  let fail;
  const batches = gathered(
    source([[entry(1, 'ThreadCompleted')]], new Promise((_, reject) => (fail = reject))),
  );
  (await batches.next()).value.readAhead();
  fail(new Error('down'));
  await new Promise(setImmediate);
  await expect(batches.next()).rejects.toThrow('down');
});

test('after a full batch, the next is read when the writer says so, and only that one', async () => {
  let reads = 0;
  async function* full() {
    for (;;) yield [entry(++reads, 'ActionExecuted', 4 * 1024 * 1024)];
  }
  const batches = gathered(full());
  const readsSoFar = () => new Promise(setImmediate).then(() => reads);

  const { readAhead } = (await batches.next()).value;
  expect(await readsSoFar()).toBe(1);
  readAhead();
  readAhead();
  expect(await readsSoFar()).toBe(2);
  expect(cursors((await batches.next()).value)).toEqual([2]);
  expect(cursors((await batches.next()).value)).toEqual([3]);
});
