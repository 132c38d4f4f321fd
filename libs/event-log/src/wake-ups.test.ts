import { randomUUID } from 'node:crypto';
import timers from 'node:timers/promises';
import { AckPolicy } from 'nats';
import { START } from '@threadlog/event-log';
import { Storage } from '../../../test/support/storage';
import { until } from '../../../test/support/until';

const BACKLOG = 3000;

let storage;
beforeEach(async () => (storage = await Storage.create()));
afterEach(async () => {
  jest.restoreAllMocks();
  await storage.destroy();
});

const receive = (log) =>
  log.append({
    conversationId: randomUUID(),
    after: START,
    userId: 'ada',
    source: 'cli',
    draft: { type: 'MessageReceived', data: { content: 'Hello.' } },
  });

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
  const take = (wakeUp) => {
    taken.add(wakeUp.sequence);
    wakeUp.done();
  };
  const ended = log.takeWakeUps(randomUUID(), take, stopping.signal);
  await until(() => taken.size === BACKLOG).finally(() => stopping.abort());
  await ended;

  // `until` waits too, for less. Only the last batch has nothing behind it.
  expect(waits.mock.calls.filter(([ms]) => ms >= 100).length).toBeLessThanOrEqual(1);
});
