import { randomUUID } from 'node:crypto';
import { hashOfToken } from '@threadlog/events';
import { EngineCaller, namedBody, systemClock } from '@threadlog/log';
import { currentTurn, ModelError } from '@threadlog/runtime';
import { MissionStore, newMission } from '@threadlog/runtime/missions';
import { InMemory } from '../support/in-memory';
import { scriptedAgents } from '../support/scripted-agents';
import { latch, never } from '../support/until';

const pass = (seconds) => jest.advanceTimersByTimeAsync(seconds * 1000);
const caller = { userId: 'ada' };

let world, gateway, scripts, tokens;
beforeEach(() => {
  jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask'] });
  [world, scripts, tokens] = [new InMemory(), new Map(), []];
  gateway = new EngineCaller(world.server.connect().bus, systemClock);
});
afterEach(() => jest.useRealTimers());

const tools = {
  refund: { approval: true, execute: () => 'Refunded.' },
  job: { wait: 'callback', execute: (_, { callbackToken }) => void tokens.push(callbackToken) },
};
const OLD = { default: { tools } };
const NEW = { ...OLD, billing: { tools } };
const calls = (...names) => names.map((name) => ({ id: name, name, args: { task: 'Help.' } }));

function answer({ messages }) {
  const [{ text }, ...rest] = currentTurn(messages);
  const step = scripts.get(text)?.[rest.filter(({ role }) => role === 'assistant').length] ?? 'Done.';
  return typeof step === 'function' ? step() : step;
}

/** After `die`, nothing gets to it or from it. */
async function started(agents) {
  const carry = (arrive) => queueMicrotask(() => link.isUp && arrive());
  const link = { isUp: true, toServer: carry, toClient: carry };
  const ports = world.server.connect({ link });
  const engine = world.engine(await scriptedAgents(answer, { agents }), ports);
  await Promise.all([engine.start(), pass(0.1)]);
  return Object.assign(engine, { die: () => (link.isUp = false) });
}

/** Gives the reply, which must come within so many seconds. */
async function ask(command, seconds = 1) {
  let reply;
  void gateway.ask({ caller, ...command }).then((given) => (reply = given));
  await pass(seconds);
  return reply;
}

async function send(agent, steps = [], conversationId) {
  const message = { content: randomUUID(), messageId: randomUUID(), agent };
  scripts.set(message.content, steps);
  conversationId ??= await world.newConversation();
  return { conversationId, reply: await ask({ type: 'SendMessage', conversationId, ...message }) };
}

const dataOf = async (sent, type) =>
  (await world.events(sent)).filter((event) => event.type === type).map(({ data }) => data);
const lastOf = async (sent) => (await world.events(sent)).at(-1);
const once = (first, then = 'Done.') => jest.fn().mockImplementationOnce(first).mockReturnValue(then);

async function approve(sent, seconds) {
  const [{ gate_id: gateId }] = await dataOf(sent, 'GatePaused');
  return ask({ type: 'ResolveGate', ...sent, gateId, resolution: 'approved' }, seconds);
}

describe('commands', () => {
  test('messages, approvals and results all reach the one engine that has the agent', async () => {
    for (let count = 0; count < 3; count++) await started(OLD);
    const fresh = await started(NEW);
    for (let count = 0; count < 8; count++) {
      // It knows no engine, and so asks any.
      gateway = new EngineCaller(world.server.connect().bus, systemClock);
      const sent = await send('billing', [calls('refund'), calls('job')]);
      expect([sent.reply, await approve(sent)]).toEqual([{ changed: true }, { changed: true }]);
      const callBack = { type: 'CallBack', tokenHash: hashOfToken(tokens.at(-1)), atVersion: 1 };
      const result = { output: 'Ready.' };
      const fromOld = await (await started(OLD)).handle({ ...callBack, ...sent, result });
      expect(fromOld).toMatchObject({ refused: 'unavailable', elsewhere: [fresh.id] });
      expect(await ask({ ...callBack, ...sent, result })).toEqual({ changed: true });

      const outputs = (await dataOf(sent, 'ActionExecuted')).map(({ output }) => output);
      expect([outputs, (await lastOf(sent)).type]).toEqual([['Refunded.', 'Ready.'], 'ThreadCompleted']);
    }
  });

  test('a conversation that was handed over stays with the engines that have its agent', async () => {
    const old = await started(OLD);
    const fresh = await started({ ...NEW, default: { tools, handoffs: ['billing'] } });
    const sent = await send('billing');
    await ask({ type: 'Assign', ...sent, caller: { userId: 'admin', admin: true }, agent: 'billing' });
    const message = { type: 'SendMessage', ...sent, caller, messageId: randomUUID(), content: 'Again.' };

    expect(await old.handle(message)).toMatchObject({ refused: 'unavailable', elsewhere: [fresh.id] });
    expect(await ask(message)).toEqual({ changed: true });
    expect((await dataOf(sent, 'ThreadStarted')).map(({ agent }) => agent)).toEqual(['billing', 'billing']);
  });

  test('a durable call wakes on an engine that has its tool', async () => {
    const nap = { durable: true, execute: (_, ctx) => ctx.sleep('30s').then(() => 'Rested.') };
    const withNap = { default: { tools: { nap } } };
    const first = await started(withNap);
    const sent = [await send(undefined, [calls('nap')]), await send(undefined, [calls('nap')])];
    for (const agents of [OLD, OLD, OLD, withNap]) await started(agents);
    first.die();
    await pass(45);

    for (const one of sent)
      expect(await dataOf(one, 'ActionExecuted')).toMatchObject([{ output: 'Rested.' }]);
  });

  test.each(['CheckAgent', 'CheckMissions'])('%s is judged by an engine that has the agent', async (type) => {
    const old = await started(OLD);
    await started({ ...OLD, billing: { access: ['boss'] } });
    const endUser = { userId: 'eve', endUser: { roles: [], context: {} } };
    const command = { type, conversationId: randomUUID(), caller: endUser, agent: 'billing' };
    expect(await gateway.passOn(command, await old.handle(command))).toMatchObject({ refused: 'forbidden' });
  });

  test('a message that one engine blocked for its file does not pass at another without it', async () => {
    const onMessage = ({ files }) => (files.length > 0 ? { block: 'No files.' } : undefined);
    const file = {
      filename: 'id.txt',
      media_type: 'text/plain',
      ref: namedBody(randomUUID(), Buffer.from('ID')).ref,
    };
    const conversationId = await world.newConversation();
    const message = { conversationId, caller, messageId: randomUUID(), content: 'Look.', files: [file] };
    const guarded = { default: { hooks: { onMessage } } };
    const checked = await (await started(guarded)).handle({ ...message, type: 'CheckMessage' });
    const sent = { ...message, type: 'SendMessage', wasBlocked: checked.isBlocked };

    expect(await (await started(OLD)).handle(sent)).toMatchObject({ refused: 'unavailable' });
    expect(await (await started(guarded)).handle(sent)).toEqual({ changed: true });
    const [received] = await dataOf(sent, 'MessageReceived');
    expect([received.on_message, received.files]).toEqual(['blocked', undefined]);
  });

  test('a name that no engine has is refused at once, also just after its engine died', async () => {
    await started(OLD);
    (await started(NEW)).die();
    for (const agent of ['nobody', 'billing'])
      expect((await send(agent)).reply).toMatchObject({ refused: 'unknown_agent' });
  });

  test('an engine that says nothing of its agents is passed by when it refuses, and asked when others do', async () => {
    const silent = world.engine(await scriptedAgents(answer, { agents: { ...OLD, legacy: {} } }));
    world.server.connect().bus.takeCommands(silent.id, async (request) => {
      if (request.type === 'ListAgents') return { names: ['default', 'legacy'], default: 'default' };
      return { ...(await silent.handle(request)), elsewhere: undefined };
    });
    await started(NEW);
    for (let count = 0; count < 8; count++) {
      for (const agent of ['billing', 'legacy']) expect((await send(agent)).reply).toEqual({ changed: true });
      expect((await ask({ type: 'ListAgents' })).names).toEqual(['default', 'billing', 'legacy']);
    }
  });

  test('engines with the same agents soon say nothing to each other', async () => {
    await Promise.all([started(NEW), started(NEW)]);
    await pass(25);
    const heard = jest.fn();
    world.server.connect().bus.onIntroduction(heard);
    await approve(await send('billing', [calls('refund')]));
    await pass(10);
    expect(heard).not.toHaveBeenCalled();
  });
});

describe('missions', () => {
  async function missionFor(agent, cron) {
    const [store, id] = [new MissionStore(world.log), await world.newConversation()];
    await store.add({
      mission: newMission(id, caller, { name: 'Watch', goal: 'Watch.', agent, cron }, new Date()),
    });
    return { conversationId: id, read: async () => (await store.get(caller, id)).mission };
  }

  test("a tick waits while its agent's engine restarts, and is skipped once that is gone", async () => {
    jest.setSystemTime(new Date('2030-01-01T00:00:55Z'));
    await started(OLD);
    const mission = await missionFor('billing', '* * * * *');
    await pass(15);
    const fresh = await started(NEW);
    await pass(2);
    expect(await dataOf(mission, 'ThreadCompleted')).toHaveLength(1);
    fresh.die();
    await pass(60);
    expect((await mission.read()).last_error).toContain('agent must be one of');
  });

  test('an agent on an old engine fires a mission whose agent only a new engine has', async () => {
    await started({ ...OLD, manager: { missions: true } });
    await started(NEW);
    const mission = await missionFor('billing');
    await send('manager', [[{ id: 'a', name: 'fire_mission', args: { id: mission.conversationId } }]]);
    expect(await dataOf(mission, 'ThreadCompleted')).toHaveLength(1);
  });
});

describe('threads', () => {
  test('a message queued behind a turn on an old engine starts on a new one as that turn ends', async () => {
    const old = await started(OLD);
    const held = latch();
    const sent = await send('default', [() => held]);
    const fresh = await started(NEW);
    await send('billing', [], sent.conversationId);
    held.open('Done.');
    await pass(0.05);
    expect((await dataOf(sent, 'ThreadStarted')).map(({ engine_id }) => engine_id)).toEqual([
      old.id,
      fresh.id,
    ]);
    expect(await dataOf(sent, 'ThreadCompleted')).toHaveLength(2);
  });

  const outage = () => Promise.reject(new ModelError('It is overloaded.', 'passing', 8000));
  test.each([
    ['dies in a step', never, 'die'],
    ['stops in a step', never, 'stop'],
    ['stops while a step waits for its provider', outage, 'stop'],
  ])('when its only engine %s, a thread waits for the next', async (_, step, end) => {
    for (let count = 0; count < 3; count++) await started(OLD);
    const first = await started(NEW);
    await pass(30);
    const sent = await send('billing', [once(step)]);
    void first[end]();
    await pass(12);
    const next = await started(NEW);
    await pass(10);
    expect((await dataOf(sent, 'ThreadResumed')).map(({ engine_id }) => engine_id)).toEqual([next.id]);
    expect((await lastOf(sent)).type).toBe('ThreadCompleted');
  });

  test.each([
    ['has begun', { members: ['intern'] }, ['intern']],
    ['waits behind others', { members: ['intern'], maxParallel: 1 }, ['slow', 'quick', 'intern']],
  ])('a thread whose call to a new member %s is left to a new engine', async (_, lead, names) => {
    const own = { slow: { idempotent: true, execute: once(never) }, quick: { execute: () => 'Done.' } };
    const team = { default: { ...lead, tools: own }, intern: {} };
    const first = await started(team);
    scripts.set('Help.', names.length === 1 ? [once(never)] : []);
    const sent = await send('default', [calls(...names)]);
    await started({ default: { tools: own } });
    first.die();
    await pass(10);
    await started(team);
    await pass(10);
    expect(await dataOf(sent, 'ActionFailed')).toEqual([]);
    expect((await lastOf(sent)).type).toBe('ThreadCompleted');
  });

  test("a call that is due beside a paused member does not wait for that member's gate", async () => {
    const unscreened = { approval: once(never, false), execute: () => 'Ran.' };
    const team = { ...OLD, billing: { members: ['default'], tools: { unscreened } } };
    await started(OLD);
    const first = await started(team);
    scripts.set('Help.', [calls('refund')]);
    const sent = await send('billing', [calls('default', 'unscreened')]);
    first.die();
    await pass(10);
    await started(team);
    await pass(10);
    expect(await dataOf(sent, 'ActionExecuted')).toMatchObject([{ output: 'Ran.' }]);
  });

  test('an agent that is gone keeps its gate for a while, and then its threads end', async () => {
    await started(OLD);
    const fresh = await started(NEW);
    await pass(30);
    const [running, paused] = [await send('billing', [never]), await send('billing', [calls('refund')])];
    fresh.die();
    expect(await approve(paused)).toMatchObject({ refused: 'unavailable' });
    await pass(30);
    expect(await approve(paused, 3)).toMatchObject({ refused: 'gate_closed' });
    for (const sent of [running, paused])
      expect(await lastOf(sent)).toMatchObject({ type: 'ThreadFailed', data: { reason: 'unknown_agent' } });
  });

  test('a stop does not wait for the agent', async () => {
    await started(OLD);
    const fresh = await started(NEW);
    const sent = await send('billing', [calls('refund')]);
    fresh.die();
    await ask({ type: 'StopThread', ...sent, atVersion: 2 });
    expect((await lastOf(sent)).type).toBe('ThreadStopped');
  });
});
