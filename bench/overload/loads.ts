import { randomBytes, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { positionOf, START } from '@threadlog/log';
import { appendTo, message } from '../../test/support/subscribers';
import { keepDoing, latch, never, until } from '../../test/support/until';
import { call } from '../../test/support/world';
import { peakMegabytes, writtenMegabytes } from '../support/process-figures.mjs';
import { ENGINE_LOADS } from './engine-loads';
import { cpuMillisecondsOf, millisecondsOf, percentile, round } from './measure';
import { neighbours } from './neighbours';

const PATIENCE_MS = 600_000;
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const text = (bytes) => randomBytes(bytes / 2).toString('hex');
const SHORT_CONTEXT = { agents: { default: { maxContextMessages: 2 } } };

async function repeat(count, work) {
  const results = [];
  while (results.length < count) results.push(await work(results.length));
  return results;
}

/** Waits on the log alone, since reading history would add a load of its own. */
const untilLast = (stack, thread, isLast) =>
  until(async () => isLast((await stack.log.head(thread)).event), PATIENCE_MS);

const untilEnded = (stack, { thread, turnId }) =>
  untilLast(
    stack,
    thread,
    ({ type, turnid }) => turnid === turnId && /^Thread(Completed|Failed)$/.test(type),
  );

const queue = {
  config: SHORT_CONTEXT,
  async run(stack) {
    // A cold process is slow, and that would be counted against the longest queue.
    await repeat(1000, async () => untilEnded(stack, await stack.send(['Warm.'])));
    const firstAnswer = latch();
    let last = await stack.send([() => firstAnswer]);
    const { thread } = last;
    const sends = await repeat(900, () =>
      millisecondsOf(async () => (last = await stack.send(['Yes.'], { thread }))),
    );
    firstAnswer.open('Now.');
    const drained = await millisecondsOf(() => untilEnded(stack, last));
    const ends = (await stack.events(thread, 'ThreadCompleted')).map(({ time }) => Date.parse(time));
    return {
      'ms a send, with 0 to 100 queued': percentile(sends.slice(0, 100), 0.5),
      'ms a send, with 800 to 900': percentile(sends.slice(800), 0.5),
      'ms a turn, with 900 to 800 queued': round((ends[100] - ends[0]) / 100),
      'ms a turn, with 100 to 0': round((ends[900] - ends[800]) / 100),
      'seconds to drain': round(drained / 1000),
    };
  },
};

const calls = {
  config: { extra: `config.agents.default.tools.add = { description: 'Adds', execute: ({ n }) => n + 1 };` },
  async run(stack) {
    const step = async (size) =>
      untilEnded(stack, await stack.send([times(size, (n) => call('add', { n })), 'Added.']));
    const cpuPerCall = async (size) =>
      round((await cpuMillisecondsOf(stack.engine, () => repeat(3000 / size, () => step(size)))) / 3000);
    await cpuPerCall(100);
    return {
      'engine CPU ms a call, 100 in a step': await cpuPerCall(100),
      'engine CPU ms a call, 1,000 in a step': await cpuPerCall(1000),
      'ms until a step of 1,001 has ended': round(await millisecondsOf(() => step(1001))),
    };
  },
};

const pages = {
  config: SHORT_CONTEXT,
  async run(stack) {
    const thread = await stack.newThread();
    await repeat(520, async () => {
      await untilEnded(stack, await stack.send(['Read.'], { thread, prompt: text(500_000) }));
      stack.world.modelRequests.length = 0;
    });
    await until(() => stack.history(thread, '&limit=1'), PATIENCE_MS);
    const gateway = await stack.run('gateway');
    const paths = [
      `/api/chat/history?thread_id=${thread}&limit=1000`,
      `/api/conversations/${thread}/state?limit=1000`,
      `/api/conversations/${thread}/log?limit=1000`,
    ];
    const read = async (path) => JSON.stringify(await stack.ok('GET', path)).length;
    const sizes = await Promise.all([...paths, ...paths].map(read));
    return {
      'MB in the largest of 6 pages read at once': round(Math.max(...sizes) / 1e6),
      'gateway peak MB': peakMegabytes(gateway),
    };
  },
};

const slots = {
  async run(stack) {
    const slow = () => sleep(5000, 'At last.');
    const threads = await repeat(128, () => stack.newThread());
    await repeat(4, () => Promise.all(threads.map((thread) => stack.send([slow], { thread }))));
    const ada = await stack.user('ada');
    const thread = await stack.newThread(ada);
    const hello = { thread_id: thread, content: stack.world.script(['Hello.']) };
    const waited = await millisecondsOf(async () => {
      const { message_id } = await stack.ok('POST', '/api/chat/send', hello, ada);
      await untilEnded(stack, { thread, turnId: message_id });
    });
    return { "seconds for another user's hello, behind 512 turns of 5 s": round(waited / 1000) };
  },
};

const takeover = {
  config: SHORT_CONTEXT,
  services: ['engine', 'gateway', 'projector'],
  async run(stack) {
    let isDead = false;
    const running = await repeat(128, async () => {
      const thread = await stack.newThread();
      await repeat(10, async () =>
        untilEnded(stack, await stack.send(['Read.'], { thread, prompt: text(500_000) })),
      );
      stack.world.modelRequests.length = 0;
      stack.world.scripts.clear();
      return thread;
    });
    const sent = await Promise.all(
      running.map((thread) => stack.send([() => (isDead ? 'Taken over.' : never())], { thread })),
    );
    // concurrencyBytes keeps the last few waiting.
    await until(() => stack.world.modelRequests.length >= 100, PATIENCE_MS);
    await Promise.all([stack.engine.kill(), stack.projector.kill()]);
    isDead = true;
    const survivor = await stack.run('engine');
    const waited = await millisecondsOf(() => repeat(128, (index) => untilEnded(stack, sent[index])));
    return {
      'seconds until 128 threads are finished': round(waited / 1000),
      takeovers: await survivor.metric('threadlog_takeovers_total'),
      "lines in the survivor's log about anything else": survivor.logs.filter(
        ({ level, msg }) => level !== 'info' && !msg.startsWith('Took a thread over'),
      ).length,
      'survivor peak MB': peakMegabytes(survivor),
    };
  },
};

const missions = {
  async run(stack) {
    const create = (user) =>
      stack.ok('POST', '/api/missions', { name: 'Idle', goal: 'Wait.', cron: '0 9 29 2 *' }, user);
    // A second apart, so that an engine cannot take several as one change.
    const cpuPerMission = async () => {
      const user = await stack.user(randomUUID());
      await sleep(15_000);
      const createSome = () => repeat(10, () => Promise.all([create(user), sleep(1100)]));
      return round((await cpuMillisecondsOf(stack.engine, createSome)) / 10);
    };
    const withNone = await cpuPerMission();
    const users = await repeat(500, () => stack.user(randomUUID()));
    await repeat(500, (index) => Promise.all(times(10, () => create(users[index]))));
    return {
      'engine CPU ms a new mission, with none idle': withNone,
      'with 5,000 idle': await cpuPerMission(),
    };
  },
};

const erasure = {
  services: [],
  async run(stack, nats) {
    const { log } = stack;
    const doomed = randomUUID();
    // Each of its events lies among others, in a block that is full.
    await repeat(220, async () => {
      await appendTo(log, doomed, 'A secret.');
      await appendTo(log, randomUUID(), text(100_000), text(100_000));
    });
    const bystander = { conversationId: randomUUID(), userId: 'admin', source: 'cli', after: START };
    const appendsDuring = async (work) => {
      const took = [];
      const append = async () =>
        (bystander.after = positionOf(await log.append({ ...bystander, draft: message('Hi') })));
      const stop = keepDoing(async () => took.push(await millisecondsOf(append)));
      const seconds = (await millisecondsOf(work).finally(stop)) / 1000;
      const rate = round(took.length / seconds);
      return { seconds: round(seconds), 'appends a second': rate, 'slowest append, ms': percentile(took, 1) };
    };
    const quiet = await appendsDuring(() => sleep(5000));
    await stack.run('projector');
    await until(async () => (await stack.projector.metric('threadlog_projector_lag_events')) === 0);
    await stack.projector.kill();
    const before = writtenMegabytes(nats);
    const erasing = await appendsDuring(() => stack.cli(['erase', doomed]));
    if ((await stack.events(doomed)).length !== 1) throw new Error('The conversation was not erased.');
    return { quiet, erasing, 'MB written by NATS': round(writtenMegabytes(nats) - before) };
  },
};

export const LOADS = { queue, calls, pages, slots, takeover, missions, erasure, neighbours, ...ENGINE_LOADS };
