import { setTimeout as pause } from 'node:timers/promises';
import { PublicError } from '@threadlog/sdk';
import { calling, Desk } from '../support/long-work';
import { latch, never, until } from '../support/until';

const DAY = 86_400_000;
let desk, ran;
beforeEach(() => (ran = []));
afterEach(async () => {
  await desk.current.stop(0);
  expect(desk.errors).toEqual([]);
});

const configWith = (execute, options, agent) => ({
  agents: { default: { ...agent, tools: { work: { durable: true, execute, ...options }, ...agent?.tools } } },
});
async function begin(execute, options, agent, model = calling(['work'])) {
  desk = await Desk.open(model, configWith(execute, options, agent));
  await desk.say('Go.');
}
async function outputOf(execute, options) {
  await begin(execute, options);
  await desk.rest();
  return desk.all('ThreadCompleted')[0]?.response;
}
const effect = (name, value) => () => (ran.push(name), value);

describe('steps', () => {
  test('each runs once, and gives the same value on every entry', async () => {
    const seen = [];
    const values = {
      date: new Date(0),
      nothing: undefined,
      empty: null,
      text: '42',
      big: 2n ** 64n,
      set: new Set([1]),
    };
    await begin(async (_, ctx) => {
      const got = {};
      for (const [name, value] of Object.entries(values))
        got[name] = await ctx.step(name, effect(name, value));
      seen.push(got);
      await ctx.sleep('2d');
      return ctx.step('mail', effect('mail', 'Sent.'));
    });
    await desk.rest();
    await desk.rest(2 * DAY - 60_000);
    expect(ran).not.toContain('mail');
    await desk.deploy();
    await desk.rest(60_000);

    const stored = {
      date: '1970-01-01T00:00:00.000Z',
      nothing: undefined,
      empty: null,
      text: '42',
      big: '18446744073709551616',
      set: [1],
    };
    expect(seen).toEqual([stored, stored]);
    expect(ran).toEqual([...Object.keys(values), 'mail']);
    expect(desk.all('ActionExecuted')).toMatchObject([{ output: 'Sent.' }]);
  });

  test('an error is stored, and thrown alike on every entry', async () => {
    const caught = [];
    await begin(async (_, ctx) => {
      const decline = () =>
        Promise.reject(Object.assign(new PublicError('Declined.'), { code: 402, raw: {} }));
      await ctx
        .step('charge', () => (ran.push('charge'), decline()))
        .catch((error) => caught.push({ ...error, message: error.message }));
      await ctx.sleep(1000);
      await ctx.step('mail', decline);
    });
    await desk.rest();
    await desk.rest(1000);

    const error = {
      name: 'PublicError',
      message: 'Declined.',
      code: 402,
      publicMessage: 'Declined.',
      step: 'charge',
      reason: 'error',
    };
    expect([ran, caught]).toEqual([['charge'], [error, error]]);
    expect(desk.all('ActionFailed')).toMatchObject([
      { error: 'Declined.', public_error: 'Declined.', reason: 'error' },
    ]);
  });

  test('one that was cut ends the call as outcome_unknown, and the model is told what was done', async () => {
    await begin(async (_, ctx) => {
      await ctx.step('reserve', effect('reserve'));
      await ctx.step('charge', effect('charge', never()));
      await ctx.step('mail', effect('mail'));
    });
    await until(() => ran.includes('charge'));
    await desk.deploy();
    await desk.rest();

    expect(ran).toEqual(['reserve', 'charge']);
    expect(desk.all('ActionFailed')).toMatchObject([{ reason: 'outcome_unknown' }]);
    expect(desk.shown.at(-1)).toContain(
      '[Its steps: "reserve" finished, "charge" may or may not have taken effect]',
    );
    expect(desk.errors.splice(0)).toHaveLength(1);
  });

  test('the tool may catch that, and an idempotent step runs again with its key', async () => {
    const keys = [];
    const lookUp = ({ idempotencyKey }) => (keys.push(idempotencyKey) === 1 ? never() : 'found');
    await begin((_, ctx) =>
      Promise.all([
        ctx
          .step('charge', ({ idempotencyKey }) => (ran.push(idempotencyKey), never()))
          .catch(({ code }) => code),
        ctx.step('look up', lookUp, { idempotent: true }),
      ]),
    );
    await until(() => keys.length === 1);
    await desk.deploy();
    await desk.rest();

    expect(desk.all('ActionExecuted')).toMatchObject([{ output: '["outcome_unknown","found"]' }]);
    expect([keys.length, new Set(keys).size, new Set([...keys, ...ran]).size, ran.length]).toEqual([
      2, 1, 2, 1,
    ]);
    desk.errors.length = 0;
  });

  test('a race and parallel branches go the same way on every entry', async () => {
    const [orders, slow] = [[], latch()];
    await begin(async (_, ctx) => {
      const order = [];
      const branch = async (name, first) => {
        await ctx.step(`${name} 1`, first);
        order.push(`${name} 1`);
        await ctx.step(`${name} 2`, () => {});
        order.push(`${name} 2`);
        slow.open();
      };
      await Promise.all([branch('slow', () => slow), branch('quick', () => {})]);
      orders.push(order);
      await ctx.sleep('1h');
    });
    await desk.rest();
    await desk.rest(DAY);

    const order = ['quick 1', 'quick 2', 'slow 1', 'slow 2'];
    expect(orders).toEqual([order, order]);
  });

  test('a stopping engine lets a step finish, and leaves the next to another', async () => {
    const charged = latch();
    await begin(async (_, ctx) => {
      await ctx.step('charge', effect('charge', charged));
      return ctx.step('mail', effect('mail', 'Sent.'));
    });
    await until(() => ran.length === 1);
    const stopped = desk.current.stop();
    charged.open();
    expect([await stopped, ran]).toEqual([0, ['charge']]);
    await desk.deploy();
    await desk.rest();

    expect([ran, desk.all('ThreadCompleted')[0].response]).toEqual([['charge', 'mail'], 'Sent.']);
  });

  test('after Stop none starts, not even from a catch, and a late one is kept for audit', async () => {
    const charged = latch();
    await begin(async (_, ctx) => {
      try {
        await ctx.step('charge', effect('charge', charged));
        await ctx.step('mail', effect('mail'));
      } finally {
        await ctx.step('clean up', effect('clean up'));
      }
    });
    await until(() => ran.length === 1);
    await desk.stop();
    await desk.rest();
    charged.open('ch_1');

    expect(await desk.untilLogged('ToolStepCompleted')).toMatchObject({
      step: 'charge',
      value_json: '"ch_1"',
      late: true,
    });
    expect([ran, desk.all('ToolStepStarted').length]).toEqual([['charge'], 1]);
  });

  test('secrets reach neither the log nor the tool', async () => {
    const key = `sk-ant-api03-${'a1B2'.repeat(23)}AA`;
    const output = await outputOf(async (_, ctx) => {
      const { id, api_key } = await ctx.step('create', () => ({ id: 7, api_key: key }));
      const { message } = await ctx
        .step('use', () => Promise.reject(new Error(`Bad key ${key}`)))
        .catch((error) => error);
      return [id, api_key === key, message.includes(key)];
    });

    expect(output).toBe('[7,false,false]');
    expect(JSON.stringify(desk.logged)).not.toContain(key);
  });

  const circle = {};
  circle.self = circle;
  test.each([
    [
      'a name that is used twice',
      async (ctx) => [await ctx.step('a', effect('a')), await ctx.step('a', effect('b'))],
      'already has a step named "a"',
      ['a'],
    ],
    ['no name', (ctx) => ctx.step(effect('a')), 'takes a name and a function', []],
    [
      'a value over 1 MiB',
      (ctx) => ctx.step('a', effect('a', 'x'.repeat(2 ** 20))),
      'The step ran, but',
      ['a'],
    ],
    ['a value that contains itself', (ctx) => ctx.step('a', effect('a', circle)), 'The step ran, but', ['a']],
    ['a sleep within a step', (ctx) => ctx.step('a', () => ctx.sleep(1)), 'within a step', []],
    ['an age with no known unit', (ctx) => ctx.sleep('2 moons'), 'ctx.sleep takes milliseconds', []],
    ['a sleep of NaN', (ctx) => ctx.sleep(NaN), 'ctx.sleep takes milliseconds', []],
    ['a sleep of two years', (ctx) => ctx.sleep('730d'), 'at most a year', []],
  ])('%s is a clear error', async (_, use, error, effects) => {
    expect(await outputOf((_, ctx) => use(ctx))).toContain(error);
    expect([ran, desk.all('ActionFailed').length]).toEqual([effects, 1]);
  });

  test('they are bounded in number, and in size together', async () => {
    const loop = (value) => async (_, ctx) => {
      for (let index = 0; ; index++) await ctx.step(`step ${index}`, effect('step', value));
    };
    expect(await outputOf(loop())).toContain('at most 1000 steps');
    expect(ran.splice(0)).toHaveLength(1000);
    expect(await outputOf(loop('x'.repeat(1_000_000)))).toContain('16 MiB together');
    expect(ran).toHaveLength(17);
  });

  test('a tool that is not durable has none', async () => {
    expect(await outputOf((_, ctx) => ctx.step('a', effect('a')), { durable: false })).toContain(
      'needs `durable: true`',
    );
  });
});

describe('sleep', () => {
  const mailLater = async (_, ctx) => {
    ran.signal = ctx.signal;
    await ctx.step('charge', effect('charge'));
    await ctx.sleep('2d');
    return ctx.step('mail', effect('mail', 'Sent.'));
  };

  test("holds no slot, aborts no signal, and counts against neither the tool's time nor the agent's", async () => {
    desk = await Desk.open(calling(['work']), {
      ...configWith(mailLater, {}, { timeoutMs: 60_000 }),
      concurrency: 1,
    });
    await desk.ask('Go.');
    expect(ran.signal.aborted).toBe(false);
    const other = await desk.play(desk.current, 'Go.');
    expect((await desk.events(other)).at(-1).type).toBe('ActionSleeping');
    await desk.rest(2 * DAY);

    expect(desk.all('ThreadCompleted')).toMatchObject([{ response: 'Sent.' }]);
  });

  test('the time for which the tool runs adds up over its entries', async () => {
    await begin(
      async (_, ctx) => {
        for (let index = 0; ; index++) {
          await ctx.step(`poll ${index}`, () => pause(40));
          await ctx.sleep('1h');
        }
      },
      { timeoutMs: 100 },
    );
    for (let hours = 0; hours < 4; hours++) await desk.rest(3_600_000);

    expect(desk.all('ActionFailed')).toMatchObject([
      { reason: 'timeout', error: expect.stringContaining('after 100 ms.') },
    ]);
  });

  test('Stop ends it for good', async () => {
    await outputOf(mailLater);
    await desk.stop();
    await desk.rest(3 * DAY);

    expect([[...ran], desk.all('ActionFailed')[0].reason, desk.all('ThreadStopped').length]).toEqual([
      ['charge'],
      'stopped',
      1,
    ]);
  });

  test.each([
    ['has another version', { version: 2 }, 'version has changed'],
    ['is no longer durable', { durable: false, idempotent: true }, 'no longer durable'],
  ])('a tool that then %s is not entered again', async (_, options, cause) => {
    await outputOf(mailLater);
    await desk.deploy(configWith(mailLater, options));
    await desk.rest(2 * DAY);

    expect([...ran]).toEqual(['charge']);
    expect(desk.shown.at(-1)).toMatch(new RegExp(`${cause}.*"charge" finished`, 's'));
  });

  test.each([0, -5, '0s'])('one of %j still ends its entry', async (duration) => {
    await outputOf((_, ctx) => (ran.push('entry'), ctx.sleep(duration)));
    expect([ran, desk.all('ActionExecuted').length]).toEqual([['entry', 'entry'], 1]);
  });

  test('it is not asked for approval again', async () => {
    const approval = jest
      .fn()
      .mockReturnValueOnce(false)
      .mockRejectedValue(new Error('The database is down.'));
    await outputOf(mailLater, { approval });
    await desk.rest(2 * DAY);
    expect(desk.all('ThreadCompleted')).toMatchObject([{ response: 'Sent.' }]);
  });

  test('as a time limit on a step, it ends while the step runs', async () => {
    const output = await outputOf((_, ctx) =>
      Promise.race([ctx.step('slow', never), ctx.sleep(20).then(() => 'Too slow.')]),
    );
    expect([output, desk.all('ActionSleeping')]).toEqual(['Too slow.', []]);
  });

  test('one that has lost a race holds nothing up', async () => {
    const output = await outputOf(async (_, ctx) => {
      const first = await Promise.race([ctx.step('quick', () => 'Quick.'), ctx.sleep('2d')]);
      await pause(20);
      return first;
    });
    expect(output).toBe('Quick.');
  });

  test('those of parallel branches each end in their time', async () => {
    await outputOf(
      (_, ctx) =>
        Promise.all(['3d', '1d'].map((age) => ctx.sleep(age).then(() => ctx.step(age, effect(age))))),
      { timeoutMs: 200 },
    );
    await desk.rest(DAY);
    expect(ran).toEqual(['1d']);
    await desk.rest(2 * DAY);
    expect([ran, desk.all('ActionExecuted').length]).toEqual([['1d', '3d'], 1]);
  });

  test('a started engine wakes it unasked, also beside a tool that still runs', async () => {
    const woken = latch();
    const tools = { beside: { execute: () => woken } };
    const napTwice = async (_, ctx) => [await ctx.sleep(10), await ctx.sleep(10), woken.open()];
    desk = await Desk.open(calling(['work', 'beside'], ['work']), configWith(napTwice, {}, { tools }));
    await desk.current.start();
    await desk.say('Go.');

    await desk.untilLogged('ThreadCompleted');
    expect(desk.all('ActionExecuted')).toHaveLength(3);
  });

  test('a call that wakes waits for a place among maxParallel', async () => {
    const done = latch();
    const tools = { other: { execute: effect('other', done) } };
    const napThenMail = (_, ctx) => ctx.sleep(30).then(() => ctx.step('mail', effect('mail')));
    desk = await Desk.open(
      calling(['work', 'other']),
      configWith(napThenMail, {}, { tools, maxParallel: 1 }),
    );
    // Time stands still until the other call has the place, or a slow machine would end the sleep first.
    const stopped = jest.spyOn(desk.clock, 'now').mockReturnValue(Date.now());
    await desk.say('Go.');
    await until(() => ran.includes('other'));
    stopped.mockRestore();
    await desk.untilLogged('ToolStepCompleted');
    done.open();
    await desk.rest();

    const order = desk.logged
      .filter(({ type }) => /^Action(Started|Executed)/.test(type))
      .map(({ data }) => data.action_name);
    expect(order).toEqual(['work', 'other', 'other', 'work', 'work']);
  });
});
