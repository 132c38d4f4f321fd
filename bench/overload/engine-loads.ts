// Ordinary loads that are large for one engine.
import { randomBytes, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { forEachAsync, range } from 'es-toolkit';
import { NO_TOTALS } from '@threadlog/events';
import { positionOf, START } from '@threadlog/log';
import { image, png } from '../../test/support/files';
import { until } from '../../test/support/until';
import { call } from '../../test/support/world';
import { peakMegabytes, readMegabytes } from '../support/process-figures.mjs';
import { cpuMillisecondsOf, millisecondsOf, percentile, round } from './measure';

const PATIENCE_MS = 1_800_000;
const EARLIER_ENGINE = randomUUID();
const DUE_THREADS = 100_000;

const consumerOf = ({ log: { broker } }) => broker.manager.consumers.info(broker.names.stream, 'engines');
const untilRest = (stack) =>
  until(async () => {
    const { num_pending, num_ack_pending } = await consumerOf(stack);
    stack.world.modelRequests.length = 0;
    return num_pending + num_ack_pending === 0;
  }, PATIENCE_MS);

async function turn(stack, options) {
  const { thread, turnId } = await stack.send(['Yes.'], options);
  let head;
  do head = (await stack.log.head(thread)).event;
  while (head.turnid !== turnId || head.type !== 'ThreadCompleted');
  stack.world.modelRequests.length = 0;
}

/** As an engine would have written them. `step` has the model's text or calls, and `last` gives the event after it. */
function draftsOfTurn(message, step, last) {
  const run = { execution_id: randomUUID(), agent: 'default' };
  const inRun = { ...run, iteration: 1 };
  const model = { provider: 'openai-compatible', model: 'scripted' };
  const answer = { step_id: randomUUID(), ...inRun, ...model, text: '', reasoning: [], calls: [], ...step };
  const turnid = randomUUID();
  return [
    { type: 'MessageReceived', data: { ...message, agent: 'default' } },
    { type: 'ThreadStarted', data: { ...run, engine_id: EARLIER_ENGINE } },
    { type: 'StepCompleted', data: { ...answer, ...NO_TOTALS } },
    last(inRun),
  ].map((draft) => ({ ...draft, turnid }));
}

async function write({ log }, userId, drafts) {
  const conversationId = randomUUID();
  let after = START;
  for (const draft of drafts)
    after = positionOf(await log.append({ conversationId, userId, source: 'engine', after, draft }));
  return conversationId;
}

const due = {
  config: { tools: { refund: { approval: true } } },
  services: ['gateway'],
  async run(stack) {
    const refund = { call_id: 'a', action_name: 'refund' };
    const prompt = stack.world.script([[call('refund')], 'Nobody approved it.']);
    const gate = { ...refund, arguments: {}, description: '', agent_chain: ['default'] };
    const paused = () =>
      draftsOfTurn({ content: prompt }, { calls: [{ ...refund, arguments_text: '{}' }] }, (inRun) => ({
        type: 'GatePaused',
        data: { gate_id: randomUUID(), ...gate, ...inRun, expires_at: new Date().toISOString() },
      }));
    await forEachAsync(range(DUE_THREADS), (index) => write(stack, `user ${index}`, paused()), {
      concurrency: 64,
    });
    const engine = await stack.run('engine');
    const resting = millisecondsOf(() => untilRest(stack));
    await sleep(60_000);
    const hello = await millisecondsOf(() => turn(stack));
    return {
      'seconds for a hello, after a minute': round(hello / 1000),
      'seconds until all have ended': round((await resting) / 1000),
      'engine peak MB': peakMegabytes(engine),
    };
  },
};

const slow = {
  services: ['engine', 'gateway'],
  async run(stack) {
    const waits = [];
    const send = () => {
      const sentAt = performance.now();
      return stack.send([() => (waits.push(performance.now() - sentAt), sleep(18_000, 'At last.'))]);
    };
    const cpuMs = await cpuMillisecondsOf(stack.engine, async () => {
      await forEachAsync(range(2000), send, { concurrency: 32 });
      await untilRest(stack);
    });
    const { consumer_seq, stream_seq } = (await consumerOf(stack)).delivered;
    return {
      'longest wait of 2,000 threads of 18 s, in seconds': round(percentile(waits, 1) / 1000),
      'repeated deliveries': consumer_seq - stream_seq,
      'engine CPU seconds': round(cpuMs / 1000),
      'engine peak MB': peakMegabytes(stack.engine),
    };
  },
};

/** The median time and the mean bytes that the engine is sent, over 20 turns. */
async function costOfTurns(stack, threads) {
  for (const thread of threads) await turn(stack, { thread });
  const took = [];
  const before = readMegabytes(stack.engine);
  for (const index of range(20))
    took.push(await millisecondsOf(() => turn(stack, { thread: threads[index % threads.length] })));
  return {
    'ms a turn': percentile(took, 0.5),
    'MB read a turn': round((readMegabytes(stack.engine) - before) / 20),
  };
}

const long = {
  services: ['gateway'],
  async run(stack) {
    const words = () => randomBytes(100).toString('hex');
    const ended = () => ({ type: 'ThreadCompleted', data: { response: words(), ...NO_TOTALS } });
    // An external message leaves no wake-up, as one whose turn has ended has none.
    const drafts = () =>
      range(5000).flatMap(() => draftsOfTurn({ content: words(), external: true }, { text: words() }, ended));
    const threads = await Promise.all(range(20).map(() => write(stack, 'admin', drafts())));
    await stack.run('engine');
    await untilRest(stack);
    return {
      'with 5 conversations of 5,000 turns': await costOfTurns(stack, threads.slice(0, 5)),
      'with 20': await costOfTurns(stack, threads),
      'engine peak MB': peakMegabytes(stack.engine),
    };
  },
};

const photos = {
  services: ['engine', 'gateway'],
  async run(stack) {
    const thread = await stack.newThread();
    for (let sent = 0; sent < 20; sent++)
      await turn(stack, { thread, images: [image(png(randomBytes(575_000)))] });
    let figures;
    const cpuMs = await cpuMillisecondsOf(
      stack.engine,
      async () => (figures = await costOfTurns(stack, [thread])),
    );
    return { ...figures, 'engine CPU ms a turn': round(cpuMs / 21) };
  },
};

export const ENGINE_LOADS = { due, slow, long, photos };
