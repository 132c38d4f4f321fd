import { randomUUID } from 'node:crypto';
import { currentTurn } from '@threadlog/runtime';
import { Replay, selectTurns } from '@threadlog/testing/replay';
import { turnHtml } from '../../apps/cli/src/replaying/turn-html';
import { Desk } from '../support/long-work';
import { scriptedAgents } from '../support/scripted-agents';

const DAY_MS = 86_400_000;
const ADMIN = { userId: 'grace', admin: true };

let desk;
let effects;
beforeEach(() => (effects = []));
afterEach(() => desk.current.stop(0));

const tool = (name) => ({ execute: () => (effects.push(name), `${name} done`) });
const TOOLS = { a: tool('a'), b: tool('b'), c: tool('c') };

/** A model that plays these steps in each turn. A step is a text or a list of tools, or a function that gives one. */
const playing =
  (...steps) =>
  async ({ messages }) => {
    const given = steps[currentTurn(messages).filter(({ role }) => role === 'assistant').length];
    const step = typeof given === 'function' ? await given() : given;
    return typeof step === 'string' ? step : step.map((name) => ({ id: randomUUID(), name, args: {} }));
  };

/** While the model works on this step, the user steers. */
const steering =
  (step, ...texts) =>
  async () => {
    for (const text of texts) await desk.say(text, { isSteer: true });
    return step;
  };

const shownIn = (requests) =>
  requests.map(({ instructions, messages }) => [
    instructions,
    ...messages.map(({ role, text, results }) => `${role}: ${results?.map((result) => result.text) ?? text}`),
  ]);

/** Replays all of the desk's log, and requires that no tool runs. */
async function replay(answer, { config = desk.config } = {}) {
  const [requests, turns, effectsBefore] = [[], [], [...effects]];
  const agents = await scriptedAgents((request) => (requests.push(request), answer(request)), config);
  const { signal } = new AbortController();
  const selection = await selectTurns(desk.log, {}, { signal, onProgress() {} });
  const replayer = new Replay(agents, { concurrency: 1, signal, warn: console.warn });
  const { error } = await replayer.run(desk.log, selection, (turn) => turns.push(turn));
  expect([error, effects]).toEqual([undefined, effectsBefore]);
  return { turns, outcomes: turns.map(({ outcome }) => outcome), shown: shownIn(requests) };
}

describe('a durable call', () => {
  const onboard = (ending) => ({
    durable: true,
    approval: true,
    async execute(_, ctx) {
      await ctx.step('reserve', () => effects.push('reserve'));
      await ctx.step('check', () => Promise.reject(new Error('No stock.'))).catch(() => {});
      await ctx.sleep('2d');
      await ctx.attach({ filename: 'invoice.csv', mediaType: 'text/csv', data: 'a,b' });
      await ctx.step('mail', () => effects.push('mail'));
      return ending(ctx);
    },
  });

  test.each([
    ['succeeded', () => 'Onboarded.', 'Onboarded.\n[The user was given as downloads: "invoice.csv"'],
    [
      'failed',
      (ctx) =>
        Promise.all([
          ctx.step('hang', () => new Promise(() => {})),
          ctx.step('bill', () => Promise.reject(new Error('Declined.'))),
        ]),
      '"reserve" finished, "check" failed, "mail" finished, "bill" failed, "hang" may or may not',
    ],
  ])('that %s gets its result, and the model the same notes', async (_, ending, note) => {
    const answer = playing(['onboard'], 'Done.');
    desk = await Desk.open(answer, { agents: { default: { tools: { onboard: onboard(ending) } } } });
    await desk.ask('Go');
    await desk.command('ResolveGate', { gateId: desk.all('GatePaused')[0].gate_id, resolution: 'approved' });
    await desk.rest();
    await desk.rest(2 * DAY_MS);

    const { outcomes, shown } = await replay(answer);
    expect(outcomes).toEqual(['same']);
    expect(shown).toEqual(shownIn(desk.requests));
    expect(shown.at(-1).at(-1)).toContain(note);
  });
});

describe('a steer', () => {
  const record = async (...steps) => {
    desk = await Desk.open(playing(...steps), { agents: { default: { tools: TOOLS } } });
    await desk.ask('Go');
  };

  test('comes at its place: after calls, with another, and after an answer', async () => {
    await record(
      steering(['a'], 'One', 'Two'),
      ['b'],
      steering('Early.', 'Three'),
      steering('Late.', 'Four'),
      'Done.',
    );

    const { turns, shown } = await replay(playing(['a'], ['b'], 'Early.', 'Late.', 'Done.'));
    expect(turns).toMatchObject([{ outcome: 'same', input: 'Go' }]);
    expect(shown).toEqual(shownIn(desk.requests));
    for (const { lines } of Object.values(turns[0].outlines))
      expect(lines.map(({ name, text }) => name ?? text).join()).toBe('a,One,Two,b,Early.,Three,Late.,Four');
    expect(JSON.stringify(turnHtml(turns[0]))).toContain('The user steered:</small> Four');
  });

  test('comes before the first step if it did', async () => {
    const instructions = 'Help.';
    desk = await Desk.open(() => new Promise(() => {}), { agents: { default: { instructions } } });
    await desk.say('Go');
    await desk.untilLogged('ThreadStarted');
    await desk.say('One', { isSteer: true });
    desk.answer = playing('Done.');
    await desk.deploy();
    await desk.rest();

    expect(await replay(playing('Done.'))).toMatchObject({
      outcomes: ['same'],
      shown: [[expect.anything(), 'user: Go', 'user: One']],
    });
  });

  test.each([
    ['fewer', [['a'], steering(['b'], 'One')], [['a', 'b']]],
    ['more', [steering(['a', 'b'], 'One')], [['a'], ['b']]],
  ])('follows the same calls when they take %s steps', async (_, before, after) => {
    await record(...before, ['c'], 'Done.');

    const { outcomes, shown } = await replay(playing(...after, ['c'], 'Done.'));
    expect(outcomes).toEqual(['same']);
    expect(shown.findIndex((messages) => messages.includes('user: One'))).toBe(after.length);
  });

  test('is not given to a run that ends or differs before its place', async () => {
    await record(['a'], steering(['b'], 'One'), 'Done.');

    for (const steps of [
      [['a'], 'Done.'],
      [['a'], ['c']],
    ]) {
      const { turns, shown } = await replay(playing(...steps));
      expect(turns).toMatchObject([{ outcome: 'calls_changed', difference: { before: { name: 'b' } } }]);
      expect(shown.flat()).not.toContain('user: One');
    }
  });

  test('gets no turn of its own when the run fails before reading it', async () => {
    await record(['a'], steering('Early.', 'One'), 'Done.');
    const config = { agents: { default: { tools: TOOLS, output: { type: 'object' } } } };
    const answer = ({ messages }) => (messages.length === 1 ? playing(['a'])({ messages }) : 'No JSON.');

    const [{ outcome, outlines }] = (await replay(answer, { config })).turns;
    expect([outcome, outlines.after.lines.map(({ name }) => name)]).toEqual(['failed', ['a']]);
  });
});

describe('a handoff', () => {
  const agents = {
    default: { instructions: 'Triage.', tools: TOOLS, handoffs: ['billing', 'human'] },
    billing: { instructions: 'Billing.', tools: TOOLS },
  };
  const steps = [['a', 'transfer_to_billing'], ['b'], 'Done.'];

  test('is replayed from the agent that began the turn, and goes on as the next', async () => {
    desk = await Desk.open(playing(...steps), { agents });
    await desk.ask('Go');

    const { turns, shown } = await replay(playing(...steps));
    expect(turns).toMatchObject([{ outcome: 'same', agent: 'default' }]);
    expect(shown).toEqual(shownIn(desk.requests));
    expect(turns[0].outlines.after.lines.map(({ agent }) => agent)).toEqual([
      'default',
      'default',
      'billing',
    ]);
  });

  test.each([
    ['the next agent calls another tool', [steps[0], ['c']], { agent: 'billing', after: { name: 'c' } }],
    [
      'the first leaves a call to the next',
      [['transfer_to_billing'], ['a']],
      { agent: 'default', after: null },
    ],
    ["the first makes the next one's call", [[...steps[0], 'b']], { agent: 'default', after: { name: 'b' } }],
  ])('differs when %s', async (_, changed, difference) => {
    desk = await Desk.open(playing(...steps), { agents });
    await desk.ask('Go');

    expect((await replay(playing(...changed))).turns).toMatchObject([
      { outcome: 'calls_changed', difference },
    ]);
  });

  test("to a person is replayed, and the person's turns are only in the context of later ones", async () => {
    const answer = ({ messages }) =>
      playing(messages.length === 1 ? ['transfer_to_human'] : 'Back.')({ messages });
    desk = await Desk.open(answer, { agents });
    await desk.ask('A person, please');
    await desk.ask('Hello?');
    await desk.command('WriteReply', { caller: ADMIN, messageId: randomUUID(), content: 'Grace here.' });
    await desk.rest();
    await desk.command('Assign', { caller: ADMIN, agent: 'billing' });
    await desk.ask('Thanks');

    const { turns, shown } = await replay(answer);
    expect(turns).toMatchObject([
      { outcome: 'same', agent: 'default', input: 'A person, please' },
      { outcome: 'same', agent: 'billing', input: 'Thanks' },
    ]);
    expect(shown).toEqual(shownIn(desk.requests));
    expect(shown[1]).toEqual(expect.arrayContaining(['user: Hello?', 'assistant: Grace here.']));
  });
});

test("a job's turn is replayed with its mark, and a job that was open in an earlier turn does not time out", async () => {
  let token;
  const execute = (_, { callbackToken }) => void (token = callbackToken);
  const answer = ({ messages }) =>
    playing(messages.length === 1 ? ['export'] : 'Noted.', 'Started.')({ messages });
  const tools = { export: { wait: 'callback', background: true, execute } };
  desk = await Desk.open(answer, { agents: { default: { tools } } });
  desk.aheadMs = -7 * DAY_MS;
  await desk.ask('Export');
  await desk.ask('Meanwhile');
  await desk.callBack(token, { output: '7 rows' });
  await desk.rest();

  const { turns, outcomes, shown } = await replay(answer);
  expect(outcomes).toEqual(['same', 'same', 'same']);
  expect(turns[2].input).toMatch(/^\[The background job of "export"/);
  expect(shown).toEqual(shownIn(desk.requests));
});
