import { useStack } from '../support/stack';
import { until } from '../support/until';

const stack = useStack({ env: { THREADLOG_RATE_LIMIT: '0' } });
let engines, gateways;
beforeAll(async () => {
  engines = [stack.engine, await stack.run('engine')];
  gateways = [stack.gateway, await stack.run('gateway')];
});

/** Plays a turn through each of these gateways, and gives the engines that ran them. */
async function enginesOf(thread, through) {
  for (const gateway of through) {
    const body = { thread_id: thread, content: stack.world.script(['Hello.']) };
    await stack.ok('POST', '/api/chat/send', body, { gateway });
    await stack.settled(thread);
  }
  const started = (await stack.events(thread, 'ThreadStarted')).slice(-through.length);
  return [...new Set(started.map(({ data }) => data.engine_id))];
}

async function unanswered() {
  const { manager, names } = stack.log.broker;
  const { num_pending, num_ack_pending } = await manager.consumers.info(names.stream, 'engines');
  return num_pending + num_ack_pending;
}

test('each conversation stays on one engine through either gateway, both have some, and every wake-up is answered', async () => {
  // A gateway learns of the engines as it sends, and one that is slow to answer drops out for a second.
  await until(async () => {
    const threads = await Promise.all(Array.from({ length: 12 }, () => stack.newThread()));
    const homes = await Promise.all(threads.map((thread) => enginesOf(thread, [...gateways, ...gateways])));
    return homes.every((home) => home.length === 1) && new Set(homes.flat()).size === 2;
  });
  await until(async () => (await unanswered()) === 0);
  expect(await unanswered()).toBe(0);
});

test.each(['SIGSTOP', 'SIGKILL'])(
  'after %s of an engine, each message is taken once by the other',
  async (signal) => {
    const threads = await Promise.all(Array.from({ length: 12 }, () => stack.newThread()));
    for (const thread of threads) await enginesOf(thread, [stack.gateway]);
    engines[0].signal(signal);
    const homes = await Promise.all(
      threads.map(async (thread) => {
        const body = { thread_id: thread, content: stack.world.script(['Still here.']) };
        const headers = { 'idempotency-key': 'k' };
        await until(() => stack.ok('POST', '/api/chat/send', body, { headers }));
        await stack.settled(thread);
        return (await stack.events(thread, 'ThreadStarted')).at(-1).data.engine_id;
      }),
    ).finally(() => signal === 'SIGSTOP' && engines[0].signal('SIGCONT'));
    expect(new Set(homes).size).toBe(1);
    for (const thread of threads)
      expect((await stack.settled(thread)).map(({ response }) => response)).toEqual([
        'Hello.',
        'Still here.',
      ]);
  },
);
