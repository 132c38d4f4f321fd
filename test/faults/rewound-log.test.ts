import { subscribe } from '@threadlog/sdk';
import { withForgetfulStack } from '../support/lost-log';
import { json } from '../support/operations';
import { clientOf } from '../support/sse';
import { TOKEN } from '../support/stack';
import { latch, never, until } from '../support/until';
import { call } from '../support/world';

const config = { tools: { pay: {}, refund: { approval: true } } };
const SLOW = 180_000;

/** The disk has one thread at its gate and one before its first step. Both then pay, and that is never synced. */
async function payAfterSync(stack) {
  const gated = await stack.send([[call('refund')], 'Refunded.']);
  const [gate] = await stack.openGates(gated.thread);
  const hold = latch();
  const running = await stack.send([() => ({ hold, calls: [call('pay')] }), 'Paid.']);
  await until(() => stack.world.requestsFor(running.prompt).length > 0);
  await stack.syncDisk();
  hold.open();
  await until(async () => (await stack.resolve(gate, 'approved')).status === 200);
  const threads = [gated.thread, running.thread];
  for (const thread of threads) await stack.settled(thread);
  return { gate: { ...gate, thread_id: gated.thread }, threads };
}

async function expectHeld(stack, { gate, threads }) {
  const approve = () => stack.resolve(gate, 'approved', { thread_id: gate.thread_id });
  const answer = await until(() => approve().then((given) => given.status !== 503 && given));
  expect(answer).toMatchObject({ status: 409, body: expect.stringContaining('is held') });
  await until(async () => (await stack.ok('GET', '/api/health')).held === 2);
  const { thread } = await stack.send([[call('pay')], 'New.']);
  await stack.eventOf(thread, 'ThreadCompleted');
  expect(threads.map((id) => stack.world.runsIn(id).length)).toEqual([1, 1]);
}

async function expectReleased(stack, { threads }) {
  await json(stack, ['held', 'release', '--all']);
  await stack.eventOf(threads[1], 'ThreadCompleted');
  expect(stack.world.runsIn(threads[1])).toHaveLength(2);
}

test(
  'services that outlive a power failure of NATS hold what was open, with no projector',
  () =>
    withForgetfulStack({ config }, async (stack) => {
      const paid = await payAfterSync(stack);
      await stack.projector.kill();
      await stack.losePower();
      await expectHeld(stack, paid);
      await expectReleased(stack, paid);

      // The projector learns late of the same loss, which must not hold anything again.
      await stack.run('projector');
      await until(async () => (await json(stack, ['status'])).projector.halted);
      expect(await stack.held()).toEqual([]);
    }),
  SLOW,
);

test(
  'after a power failure of the whole machine, an engine starts no tool before the projector has looked',
  () =>
    withForgetfulStack({ config }, async (stack) => {
      const paid = await payAfterSync(stack);
      await stack.killServices();
      await stack.losePower();
      await stack.runServices(['engine', 'gateway']);
      await stack.eventOf(paid.threads[1], 'StepCompleted');
      await stack.run('projector');
      await expectHeld(stack, paid);

      const admin = clientOf(stack, TOKEN);
      const first = await admin.held({ limit: 1 });
      const second = await admin.held({ limit: 1, cursor: first.next_cursor });
      expect([...first.items, ...second.items]).toEqual((await json(stack, ['held'])).items);
      expect(second.next_cursor).toBeNull();
      expect(await admin.release(paid.threads[0])).toEqual({ count: 1 });
      expect(await admin.release(paid.threads[0])).toEqual({ count: 0 });
      expect((await admin.held()).items).toMatchObject([{ conversation_id: paid.threads[1] }]);
      await expectReleased(stack, paid);
    }),
  SLOW,
);

test(
  'a rebuild that is the first to see the loss holds what was open',
  () =>
    withForgetfulStack({ config }, async (stack) => {
      const paid = await payAfterSync(stack);
      await stack.killServices();
      await stack.losePower();
      expect((await json(stack, ['rebuild'])).dropped.executions).toHaveLength(2);
      await stack.runServices();
      await expectHeld(stack, paid);
    }),
  SLOW,
);

test.each(['the engines and a subscriber', 'a subscriber alone'])(
  'with %s ahead of the log, a new message is taken over, and the subscriber gets it',
  (who) =>
    withForgetfulStack({ config }, async (stack) => {
      const { natsUrl, namespace } = stack.storage.settings;
      const seen = new Set();
      const listen = () =>
        subscribe({ name: 'audit', natsUrl, namespace, onError() {} }, ({ id }) => void seen.add(id));
      const hasSeenAll = async (thread) => (await stack.events(thread)).every(({ id }) => seen.has(id));
      let subscription = await listen();
      try {
        const { thread } = await stack.play(['Synced.']);
        await stack.syncDisk();
        for (let turn = 0; turn < 5; turn++) await until(() => stack.play(['Lost.'], { thread }));
        await until(() => hasSeenAll(thread));
        const { manager, names } = stack.log.broker;
        const { end: lastSequence } = await stack.log.info();
        await until(
          async () =>
            (await manager.consumers.info(names.stream, 'engines')).ack_floor.stream_seq === lastSequence,
        );
        await subscription.close();
        await stack.killServices();
        await stack.losePower({ keptConsumers: who === 'a subscriber alone' ? /subscriber-/ : /./ });

        await stack.runServices(['engine', 'gateway']);
        subscription = await listen();
        const holds = [never(), undefined];
        const { prompt } = await stack.send([() => ({ hold: holds.shift(), more: 'Taken over.' })], {
          thread,
        });
        await until(() => stack.world.requestsFor(prompt).length > 0);
        await stack.engine.kill();
        await stack.run('engine');
        await until(async () => (await stack.events(thread)).at(-1).data.response === 'Taken over.');
        await until(() => hasSeenAll(thread));
      } finally {
        await subscription.close();
      }
    }),
  SLOW,
);

test(
  'a restart that loses nothing holds nothing',
  () =>
    withForgetfulStack({ config }, async (stack) => {
      const { thread } = await stack.send([[call('refund')], 'Refunded.']);
      const [gate] = await stack.openGates(thread);
      await stack.ok('DELETE', `/api/conversations/${(await stack.play(['Erased last.'])).thread}`);
      await stack.restartNats();
      await until(async () => (await stack.resolve(gate, 'approved')).status === 200);
      expect([await stack.settled(thread), await stack.held()]).toMatchObject([
        [{ response: 'Refunded.' }],
        [],
      ]);
    }),
  SLOW,
);
