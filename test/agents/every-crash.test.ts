import { countBy } from 'es-toolkit/array';
import { hashOfToken } from '@threadlog/events';
import { MemoryServer, sleep, START } from '@threadlog/log';
import { createEngine, currentTurn } from '@threadlog/runtime';
import { Chance } from '../sim/chance';
import { Scheduler } from '../sim/scheduler';
import { scriptedAgents } from '../support/scripted-agents';
import { never } from '../support/until';

const STEERS = { ToolStepCompleted: 'Skip the EU.', ConversationAssigned: 'And Asia.' };
const caller = { userId: 'ada', admin: false };

/** A whole turn on real engines in virtual time. An engine dies at each of the `crashes`, which count the moments before and after appends. */
async function play(crashes) {
  const [scheduler, chance] = [new Scheduler(), new Chance(1)];
  const [conversationId, effects, requests, errors] = [chance.uuid(), [], [], []];
  const steers = new Map(Object.entries(STEERS));
  let [moments, unanswered, engine] = [0, 0];

  /** As a gateway's caller does, it repeats the command until an engine has answered. */
  async function command(fields) {
    unanswered++;
    const ask = () => engine.handle({ conversationId, caller, ...fields });
    while (!(await Promise.race([ask(), sleep(scheduler.clock, 500)])));
    unanswered--;
  }
  const send = (content, isSteer) =>
    command({ type: 'SendMessage', messageId: chance.uuid(), content, isSteer });
  const onAppend = ({ type }) => {
    if (steers.has(type)) void send(steers.get(type), true);
    steers.delete(type);
  };
  const server = new MemoryServer({ clock: scheduler.clock, ids: chance, onAppend });

  async function startEngine() {
    const link = { isUp: true };
    const ifUp = (run) => () => link.isUp && run();
    const deliver = (arrive) => void Promise.resolve().then(ifUp(arrive));
    const clock = { ...scheduler.clock, after: (ms, ring) => scheduler.clock.after(ms, ifUp(ring)) };
    const { log, bus } = server.connect({
      clock,
      link: Object.assign(link, { toServer: deliver, toClient: deliver }),
    });
    const mayDie = () => {
      if (link.isUp && crashes.includes(moments++)) {
        link.isUp = false;
        void startEngine();
      }
      return link.isUp ? undefined : never();
    };
    const append = log.append.bind(log);
    log.append = async (request) => {
      await mayDie();
      const stored = await append(request);
      await mayDie();
      return stored;
    };
    const effect = (name) => () => (effects.push(name), sleep(clock, 10).then(() => name));
    const answer = async (request) => {
      requests.push(request);
      await sleep(clock, 10);
      return stepOf(request);
    };
    const report = (token) =>
      command({ type: 'CallBack', tokenHash: hashOfToken(token), atVersion: 0, result: { output: 'a.csv' } });
    const agents = await scriptedAgents(answer, configWith(effect, report));
    const logger = { warn() {}, error: (...line) => errors.push(line) };
    engine = createEngine({ agents, log, bus, clock, ids: chance, logger });
    void engine.start();
  }

  const draft = { type: 'ConversationStarted', data: {} };
  await server.connect().log.append({ conversationId, after: START, userId: 'ada', source: 'cli', draft });
  await startEngine();
  void send('Onboard Acme.');
  await scheduler.runWhile(() => (unanswered > 0 || server.wakeUps.size > 0) && scheduler.time < 600_000);
  const events = server.events.of(conversationId).map(({ event }) => event);
  const all = (type) => events.filter((event) => event.type === type).map(({ data }) => data);
  return { moments, effects, requests, errors, all };
}

function configWith(effect, report) {
  const onboard = async (_, ctx) => {
    const unlessCut = (name) => ctx.step(name, effect(name)).catch(({ code }) => code);
    const [hold] = await Promise.all([
      unlessCut('reserve'),
      ctx.step('charge', effect('charge'), { idempotent: true }),
    ]);
    await ctx.sleep('2s');
    await ctx.attach({ filename: 'invoice.csv', data: hold });
    return [hold, await unlessCut('mail')];
  };
  const startJob = (_, { callbackToken }) => (void report(callbackToken), effect('job')());
  const job = { wait: 'callback', background: true, waitMs: 30_000, execute: startJob };
  return {
    agents: {
      default: {
        instructions: 'default',
        tools: { onboard: { durable: true, execute: onboard } },
        handoffs: ['billing'],
        memory: true,
      },
      billing: { instructions: 'billing', tools: { job }, memory: true },
    },
  };
}

function stepOf({ instructions, messages }) {
  const [first, ...rest] = currentTurn(messages);
  const made = rest.flatMap(({ calls = [] }) => calls);
  const names = ['remember', 'onboard', 'transfer_to_billing', 'job'];
  const name = first.text === 'Onboard Acme.' && names[made.length];
  return name
    ? [{ id: name, name, args: name === 'remember' ? { text: 'Is from Acme.' } : {} }]
    : `${instructions} is done.`;
}

function expectAllKept({ effects, requests, errors, all }) {
  const runs = countBy(effects, (name) => name);
  const onboarded = all('ActionExecuted').filter(({ action_name }) => action_name === 'onboard');
  expect(onboarded).toHaveLength(1);
  for (const [index, step] of ['reserve', 'mail'].entries()) {
    const value = JSON.parse(onboarded[0].output)[index];
    expect([
      [step, 1],
      ['outcome_unknown', 1],
      ['outcome_unknown', 0],
    ]).toContainEqual([value, runs[step] ?? 0]);
  }
  expect(runs.charge).toBeLessThanOrEqual(
    all('ToolStepStarted').filter(({ step }) => step === 'charge').length,
  );
  expect([runs.job ?? 0, all('FileAttached').length]).toEqual([
    all('MessageReceived').filter(({ job }) => job).length,
    1,
  ]);

  const said = requests.at(-1).messages.map(({ text }) => text);
  expect(said.filter((text) => Object.values(STEERS).includes(text)).sort()).toEqual(
    Object.values(STEERS).sort(),
  );
  // The note is made once, and no engine shows it to the turn that made it.
  for (const { messages } of requests) {
    const isFirstTurn = currentTurn(messages)[0].text === 'Onboard Acme.';
    expect(messages[0].text.split('Is from Acme.')).toHaveLength(isFirstTurn ? 1 : 2);
  }
  const turns = all('MessageReceived').length - all('MessageJoined').length;
  expect(all('ThreadCompleted').map(({ response }) => response)).toEqual(
    Array(turns).fill('billing is done.'),
  );
  expect([all('ConversationAssigned').length, errors]).toEqual([1, []]);
}

test('with a crash before and after every append, and another soon after, no effect repeats and each steer is read once', async () => {
  const calm = await play([]);
  expectAllKept(calm);
  expect([calm.effects, calm.all('MessageJoined').length]).toEqual([['reserve', 'charge', 'mail', 'job'], 2]);

  const cut = new Set();
  for (let moment = 0; moment < calm.moments; moment++) {
    for (const crashes of [[moment], [moment, moment + 1 + (moment % 7)]]) {
      const played = await play(crashes);
      expectAllKept(played);
      for (const { step } of played.all('ToolStepFailed')) cut.add(step);
    }
  }
  expect([...cut]).toEqual(['reserve', 'mail']);
});
