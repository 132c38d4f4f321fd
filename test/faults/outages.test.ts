import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startNats, startPostgres } from '../support/own-servers';
import { scratchDir, Stack } from '../support/stack';
import { latch, until } from '../support/until';
import { call } from '../support/world';

const stack = new Stack();
let dir, nats, postgres, services;
beforeAll(async () => {
  dir = scratchDir();
  [nats, postgres] = await Promise.all([
    startNats({ dataDir: join(dir, 'nats') }),
    startPostgres({ dataDir: join(dir, 'postgres') }),
  ]);
  await stack.start({
    config: { tools: { pay: {} } },
    servers: { natsUrl: nats.url, databaseUrl: postgres.url },
  });
  services = [stack.engine, stack.projector, stack.gateway];
});
afterAll(async () => {
  await stack.stop().finally(() => Promise.all([nats.stop(), postgres.stop()]));
  rmSync(dir, { recursive: true, force: true });
});

const untilReadiness = (...expected) =>
  until(
    async () => (await Promise.all(services.map((service) => service.isReady()))).join() === expected.join(),
  );

async function startPayment() {
  const result = latch();
  stack.world.handlers.pay = () => result;
  const { thread } = await stack.send([[call('pay')], 'Paid.']);
  await until(() => stack.world.runsIn(thread).length === 1);
  return { thread, finish: () => result.open('paid') };
}

const PAID = [{ state: 'Completed', tool_calls: [{ result_preview: 'paid' }] }];

test('with PostgreSQL down a thread still finishes, and history is 503 until it is back', async () => {
  await untilReadiness(true, true, true);
  const { thread, finish } = await startPayment();
  await postgres.kill();
  await untilReadiness(true, false, false);
  finish();
  await stack.eventOf(thread, 'ThreadCompleted');
  const another = await stack.send(['Also.']);
  await stack.eventOf(another.thread, 'ThreadCompleted');
  const refused = await stack.http('GET', `/api/chat/history?thread_id=${thread}`);
  expect([refused.status, refused.headers.get('retry-after')]).toEqual([503, '1']);
  expect(await stack.projector.metric('threadlog_projector_lag_events')).toBeGreaterThan(0);

  await postgres.start();
  await untilReadiness(true, true, true);
  expect(await stack.settled(thread)).toMatchObject(PAID);
  expect(await stack.projector.metric('threadlog_projection_failures_total')).toBeGreaterThan(0);
  expect(stack.projector.logs).toContainEqual(
    expect.objectContaining({ level: 'warn', msg: expect.stringContaining('DATABASE_URL') }),
  );
});

test('fault 8: a tool succeeds while NATS is away for 10 s; the append is retried, and no other engine takes over', async () => {
  const second = await stack.run('engine');
  const { thread, finish } = await startPayment();
  await nats.kill();
  await untilReadiness(false, false, false);
  finish();
  expect((await stack.http('POST', '/api/chat/send', { thread_id: thread, content: 'lost?' })).status).toBe(
    503,
  );
  // The length of the outage is the input.
  await sleep(10_000);
  await nats.start();
  await untilReadiness(true, true, true);

  expect(await stack.settled(thread)).toMatchObject(PAID);
  expect(stack.world.runsIn(thread)).toHaveLength(1);
  expect(await stack.events(thread, 'ThreadResumed')).toEqual([]);
  await second.kill();
});

test('with no engine a send is 503 and appends nothing; with no projector history is 503, not stale', async () => {
  const thread = await stack.newThread();
  await services[0].kill();
  const refused = await stack.http('POST', '/api/chat/send', { thread_id: thread, content: 'Anyone?' });
  expect(refused).toMatchObject({ status: 503, body: 'No engine is available.' });
  expect(await stack.events(thread, 'MessageReceived')).toEqual([]);

  await Promise.all([stack.run('engine'), stack.projector.kill()]);
  await stack.send(['Here.'], { thread });
  expect((await stack.http('GET', `/api/chat/history?thread_id=${thread}`)).status).toBe(503);
  await stack.run('projector');
  expect(await stack.settled(thread)).toMatchObject([{ response: 'Here.' }]);
});
