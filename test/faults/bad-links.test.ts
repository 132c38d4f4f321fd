import { Link } from '../support/link';
import { withStack } from '../support/stack';
import { sharedServers } from '../support/storage';
import { appendTo, message } from '../support/subscribers';
import { latch, never, until } from '../support/until';
import { call } from '../support/world';

const config = { tools: { pay: {} } };

/** A stack with the given services, and a proxy to its NATS for one more engine. */
async function withLink(services, work) {
  const link = await Link.to(sharedServers().natsUrl);
  const runBehindLink = (stack) => stack.run('engine', { NATS_URL: link.url });
  await withStack({ config, services }, (stack) => work(stack, link, () => runBehindLink(stack))).finally(
    () => link.close(),
  );
}

const ALL = ['engine', 'projector', 'gateway'];

/** Starts threads whose tool runs until the result is opened. */
async function startPayments(stack, count, result) {
  stack.world.handlers.pay = () => result;
  const threads = [];
  while (threads.length < count) threads.push((await stack.send([[call('pay')], 'Paid.'])).thread);
  await until(() => stack.world.toolRuns.length === count);
  return threads;
}

/** Counts what an engine asks of other engines through its link. */
function countNudges(link) {
  const seen = { nudges: 0 };
  link.rewrite = (sent) => {
    seen.nudges += sent.match(/PUB \S+\.engines\./g)?.length ?? 0;
    return sent;
  };
  return seen;
}

test.each([600, 1500])('an engine with %i ms of delay each way takes nothing from a healthy one', (ms) =>
  withLink(ALL, async (stack, link, runBehindLink) => {
    const result = latch();
    const threads = await startPayments(stack, 6, result);
    await runBehindLink();
    const seen = countNudges(link);
    link.delayMs = ms;
    const { manager, names } = stack.log.broker;
    const delivered = async () =>
      (await manager.consumers.info(names.stream, 'engines')).delivered.consumer_seq;
    // Each wake-up comes back at most every 1.5 s, so this is well over the 3 s of silence that a takeover needs.
    const enough = (await delivered()) + 6 * 5;
    await until(async () => (await delivered()) >= enough, 70_000);
    // On the slowest link every read times out, so that engine never gets as far as asking.
    if (ms < 1000) expect(seen.nudges).toBeGreaterThan(0);
    link.heal();
    result.open('paid');

    for (const thread of threads) {
      expect((await stack.settled(thread))[0].tool_calls).toMatchObject([{ result_preview: 'paid' }]);
      expect(await stack.events(thread, 'ThreadResumed')).toEqual([]);
    }
  }),
);

test('an engine on a slow link still takes over from a dead one', () =>
  withLink(ALL, async (stack, link, runBehindLink) => {
    const dying = stack.engine;
    const [thread] = await startPayments(stack, 1, never());
    await runBehindLink();
    link.delayMs = 300;
    await dying.kill();

    expect(await stack.settled(thread)).toMatchObject([{ response: 'Paid.' }]);
    expect(stack.world.toolRuns).toHaveLength(1);
  }));

test('an engine that was cut off for a while takes nothing when it is back', () =>
  withLink(ALL, async (stack, link, runBehindLink) => {
    const result = latch();
    const threads = await startPayments(stack, 6, result);
    const cutOff = await runBehindLink();
    const seen = countNudges(link);
    await until(() => seen.nudges > 0);
    link.partition();
    await until(async () => !(await cutOff.isReady()));
    await until(async () => !(await cutOff.isReady()));
    link.heal();
    const before = seen.nudges;
    await until(() => seen.nudges >= before + 6);
    result.open('paid');

    for (const thread of threads) {
      await stack.settled(thread);
      expect(await stack.events(thread, 'ThreadResumed')).toEqual([]);
    }
  }));

test.each([
  ['an older event', (head) => head.cursor],
  ['no event', () => 999_999],
])('a leader that answers "last event" with %s does not lose a message', (_answer, sequenceFor) =>
  withLink(['projector', 'gateway'], async (stack, link, runBehindLink) => {
    const thread = await stack.newThread();
    const stale = `{"seq":${sequenceFor(await stack.log.head(thread))}}`;
    const draft = message(stack.world.script(['Answered.']));
    await appendTo(stack.log, thread, { ...draft, data: { content: draft.data.content, agent: 'default' } });
    let lies = 0;
    const query = new RegExp(`\\{"last_by_subj":"[^"]+${thread}"\\}`, 'g');
    // The same length, since the protocol has already stated it.
    link.rewrite = (sent) =>
      sent.replace(query, (asked) => (lies++ < 3 ? stale.padEnd(asked.length) : asked));
    await runBehindLink();

    expect((await stack.eventOf(thread, 'ThreadCompleted')).data.response).toBe('Answered.');
    expect(lies).toBeGreaterThan(3);
  }),
);
