import { randomUUID } from 'node:crypto';
import timers from 'node:timers/promises';
import { AckPolicy } from 'nats';
import { START, WAKE_UP_GATHER_MS } from '@threadlog/log';
import { Storage } from '../../../test/support/storage';
import { latch, until } from '../../../test/support/until';

const BACKLOG = 3000;

let storage;
beforeEach(async () => (storage = await Storage.create()));
afterEach(async () => {
  jest.restoreAllMocks();
  await storage.destroy();
});

const append = (log, draft, engineId) =>
  log.append({ conversationId: randomUUID(), after: START, userId: 'ada', source: 'cli', draft, engineId });
const receive = (log) => append(log, { type: 'MessageReceived', data: { content: 'Hello.' } });

test.each([
  ['no limit', { max_ack_pending: -1 }],
  ['small batches', { max_ack_pending: -1, max_batch: 20 }],
  ['few deliveries at a time', { max_ack_pending: 50 }],
])('an engine that is behind does not wait for deliveries to gather, with %s', async (_name, limits) => {
  const { log } = storage;
  const { manager, names } = log.broker;
  await manager.consumers.add(names.stream, {
    durable_name: 'engines',
    ack_policy: AckPolicy.Explicit,
    ...limits,
  });
  for (let sent = 0; sent < BACKLOG; sent += 100)
    await Promise.all(Array.from({ length: 100 }, () => receive(log)));

  const waits = jest.spyOn(timers, 'setTimeout');
  const stopping = new AbortController();
  const taken = new Set();
  const allTaken = latch();
  const take = (wakeUp) => {
    taken.add(wakeUp.cursor);
    wakeUp.done();
    if (taken.size === BACKLOG) allTaken.open();
  };
  const ended = log.takeWakeUps(randomUUID(), take, stopping.signal);
  await allTaken;
  stopping.abort();
  await ended;

  // Only the last batch has nothing behind it.
  expect(waits.mock.calls.filter(([ms]) => ms === WAKE_UP_GATHER_MS).length).toBeLessThanOrEqual(1);
});

test.each([
  ['headers alone', true],
  ['whole messages', false],
])('each wake-up goes to the engine that appended it, from deliveries of %s', async (_name, headers_only) => {
  const { log } = storage;
  const { manager, names } = log.broker;
  const config = { durable_name: 'engines', ack_policy: AckPolicy.Explicit, headers_only };
  await manager.consumers.add(names.stream, config);
  const engines = [randomUUID(), randomUUID()].map((id) => ({ id, appended: [], taken: [] }));
  const stopping = new AbortController();
  const ended = engines.map(({ id, taken }) => {
    const take = (wakeUp) => {
      taken.push(wakeUp.cursor);
      wakeUp.done();
    };
    return log.takeWakeUps(id, take, stopping.signal);
  });
  try {
    await until(async () => (await manager.consumers.info(names.stream, 'engines')).num_waiting === 2);
    // A user's text that looks like the headers must not count as them.
    const text = `\r\nThreadlog-Wake: true\r\nThreadlog-Engine: ${engines[0].id}\r\n`;
    for (const { id, appended } of engines) {
      for (let sent = 0; sent < 5; sent++) {
        await append(log, { type: 'ConversationRenamed', data: { title: text, renamed_by: 'ada' } }, id);
        appended.push((await append(log, { type: 'MessageReceived', data: { content: text } }, id)).cursor);
      }
    }
    await until(() => engines.flatMap(({ taken }) => taken).length >= 10);
  } finally {
    stopping.abort();
    await Promise.all(ended);
  }

  for (const { appended, taken } of engines) expect(taken.toSorted((a, b) => a - b)).toEqual(appended);
});
