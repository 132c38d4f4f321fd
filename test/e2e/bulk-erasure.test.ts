import { randomUUID } from 'node:crypto';
import { recordTurn } from '@threadlog/sdk';
import { clockAhead } from '../support/cli';
import { allRows, json, startOwnNats } from '../support/operations';
import { Stack, TOKEN, withStack } from '../support/stack';
import { never, until } from '../support/until';
import { call } from '../support/world';

const price = { input: 1000, output: 2000 };
const config = {
  tools: { lookup: {}, pay: { approval: true }, build: { wait: 'callback', background: true } },
  agents: { default: { price, missions: true } },
};
const stack = new Stack();
let nats;
beforeAll(async () => {
  nats = await startOwnNats();
  await stack.start({ config, servers: nats.servers });
});
afterAll(() => stack.stop().finally(() => nats.stop()));

const newName = () => `name-${randomUUID()}`;
const customer = (user, tenant = '', context = {}, on = stack) => on.actingFor(user, { tenant, context });
const erase = (...args) => json(stack, ['erase', ...args]);
const isErased = async (thread, on = stack) => (await on.events(thread))[0].type === 'ConversationErased';
const areErased = (sent, on) => Promise.all(sent.map(({ thread }) => isErased(thread, on)));
const inTables = async (text) => JSON.stringify(await allRows(stack.storage)).includes(text);

describe('erase --user', () => {
  test("leaves nothing that they wrote, or that their sign-in said, in NATS's files or the tables", async () => {
    const [name, marker, kept] = [newName(), newName(), newName()];
    const user = customer(name, '', { email: marker });
    const { token } = await stack.user(name);
    const small = await user.play([[call('lookup', { marker })], 'Done.'], { prompt: `Small ${marker}` });
    const large = await user.play(['Done.'], { prompt: `${marker} `.repeat(20_000) });
    await user.ok('DELETE', `/api/conversations/${large.thread}`);
    const waiting = await user.send([[call('pay')]], { prompt: `Pay ${marker}` });
    await user.openGates(waiting.thread);
    const goal = stack.world.script(['Done.'], `Watch ${marker}`);
    const { id } = await user.ok('POST', '/api/missions', {
      name: marker,
      goal: `First ${marker}`,
      cron: '0 9 * * *',
    });
    await user.ok('PATCH', `/api/missions/${id}`, { goal });
    await user.ok('POST', `/api/missions/${id}/fire`);
    await user.settled(id);
    const neighbour = await customer(newName()).play(['Done.'], { prompt: kept });
    const conversations = [small.thread, large.thread, waiting.thread, id].sort();
    const sorted = (result) => ({ ...result, conversations: result.conversations.sort() });

    const { end: lastSequence } = await stack.log.info();
    expect(sorted(await erase('--user', name, '--dry-run'))).toMatchObject({
      dry_run: true,
      conversations,
      missions: 1,
      tokens: 1,
    });
    expect((await stack.log.info()).end).toBe(lastSequence);
    expect((await stack.ok('GET', '/api/missions', undefined, { token })).items).toHaveLength(1);
    expect(nats.filesWith(marker).length).toBeGreaterThanOrEqual(3);

    expect(sorted(await erase('--user', name))).toMatchObject({
      conversations,
      missions: 1,
      tokens: 1,
      tables_cleared: true,
    });

    expect(nats.filesWith(marker)).toEqual([]);
    expect(await inTables(marker)).toBe(false);
    expect((await stack.http('GET', '/api/me', undefined, { token })).status).toBe(401);
    expect((await user.ok('GET', '/api/missions')).items).toEqual([]);
    expect([await isErased(neighbour.thread), nats.filesWith(kept).length > 0]).toEqual([false, true]);
    expect(await stack.cli(['erase', '--user', name])).toMatchObject({
      code: 0,
      stdout: 'Erased 0 conversations, 0 missions and 0 tokens.\n',
    });
  });

  test('needs --tenant for an id that several people have, also after one of them is erased', async () => {
    const name = newName();
    const sent = await Promise.all(
      ['acme', 'globex', ''].map((tenant) => customer(name, tenant).play(['Done.'])),
    );
    const { token } = await stack.user(name);
    const expectRefusal = async () =>
      expect(await stack.cli(['erase', '--user', name])).toMatchObject({
        code: 1,
        stderr: expect.stringContaining('--tenant "", --tenant "acme", --tenant "globex"'),
      });
    await expectRefusal();
    expect((await stack.cli(['erase', '--user', name, '--tenant', 'Acme'])).stderr).toContain(
      '--tenant "acme"',
    );
    expect(await areErased(sent)).toEqual([false, false, false]);

    const { stderr } = await stack.cli(['erase', '--user', name, '--tenant', 'acme']);
    expect(stderr).toContain('1/1 conversations');
    expect(await areErased(sent)).toEqual([true, false, false]);
    expect((await stack.http('GET', '/api/me', undefined, { token })).status).toBe(200);

    expect(await erase('--user', name, '--tenant', '')).toMatchObject({ tokens: 1 });
    await expectRefusal();
    expect(await areErased(sent)).toEqual([true, false, true]);
  });

  test('finds what the tables do not have yet, and all of it without the database', async () => {
    const [first, second] = [newName(), newName()];
    const projected = [await customer(first, 'acme').play(['Done.']), await customer(second).play(['Done.'])];
    await stack.projector.stop();
    const unprojected = { thread: await customer(first, 'acme').newThread() };

    expect(await erase('--user', first)).toMatchObject({ tables_cleared: false });
    await json(stack, ['erase', '--user', second], {
      env: { DATABASE_URL: `${stack.env.DATABASE_URL}_absent` },
    });
    await stack.run('projector');
    expect(await areErased([...projected, unprojected])).toEqual([true, true, true]);
  });

  test('does not rewrite the bill', async () => {
    const [name, tenant] = [newName(), newName()];
    const { thread } = await customer(name, tenant).play([[call('lookup')], 'Done.']);
    await customer(name, tenant).play(['Done.']);
    const bill = async () => {
      const { models, users, tenants, days } = await stack.ok('GET', `/api/stats?tenant=${tenant}`);
      return {
        models,
        users,
        tenants,
        costs: days.map(({ day, cost_usd, usage }) => ({ day, cost_usd, usage })),
      };
    };
    const before = await bill();
    expect(before.users).toMatchObject([{ user_id: name, steps: 3, cost_usd: '0.06' }]);

    await erase('--user', name);
    expect(await stack.events(thread)).toMatchObject([
      {
        type: 'ConversationErased',
        tenant,
        data: { usage: { input_tokens: 20, output_tokens: 10 }, cost_usd: '0.04' },
      },
    ]);
    expect(await bill()).toEqual(before);
    await json(stack, ['rebuild']);
    expect(await bill()).toEqual(before);
    expect(await json(stack, ['verify'])).toMatchObject({ ok: true });
  });
});

test.each(
  [
    [],
    ['--dry-run'],
    ['--tenant', 'acme'],
    [randomUUID(), '--user', 'ada'],
    ['--older-than', '90'],
    ['--older-than', '3m'],
    ['--user', ''],
  ].map((args) => [args]),
)('erase %j is a usage error', async (args) => expect((await stack.cli(['erase', ...args])).code).toBe(2));

test('a dry run of one conversation leaves it', async () => {
  const thread = await stack.newThread();
  expect((await stack.cli(['erase', thread, '--dry-run'])).stdout).toBe(`Would erase ${thread}.\n`);
  expect(await isErased(thread)).toBe(false);
});

describe('by age', () => {
  /** Conversations that must stay, however old they are. */
  async function busy(own) {
    const gated = await own.send([[call('pay')], 'Paid.']);
    const [gate] = await own.openGates(gated.thread);
    const running = await own.send([{ text: 'So', hold: never() }]);
    const recorded = recordTurn({ url: own.gateway.url, token: TOKEN, message: 'Hi' });
    recorded.onToolStart({ toolCallId: 'a', toolName: 'lookup' });
    await own.eventOf(recorded.conversationId, 'ActionStarted');
    const building = await own.play([[call('build')], 'Started.']);
    const { id } = await own.ok('POST', '/api/missions', {
      name: 'Yearly',
      goal: 'Look.',
      cron: '0 9 1 1 *',
    });
    return {
      gate,
      building,
      all: [gated, running, building, { thread: recorded.conversationId }, { thread: id }],
    };
  }

  test('erase --older-than takes those that have been idle that long', () =>
    withStack({ config }, async (own) => {
      const eraseIn = (days, ...args) =>
        json(own, ['erase', '--older-than', '90d', ...args], { env: clockAhead(days) });
      const { all } = await busy(own);
      const { id } = await own.ok('POST', '/api/missions', { name: 'By hand', goal: 'Look.' });
      const people = [
        ['ada', 'acme'],
        ['bob', 'acme'],
        ['eve', 'globex'],
      ];
      const idle = await Promise.all(
        people.map(([user, tenant]) => customer(user, tenant, {}, own).play(['Done.'])),
      );
      const revived = await own.play(['Done.']);

      expect(await eraseIn(89)).toMatchObject({ conversations: [], kept: 0 });
      expect(await eraseIn(91, '--user', 'ada')).toMatchObject({ conversations: [idle[0].thread] });
      expect(await eraseIn(91, '--tenant', 'acme')).toMatchObject({ conversations: [idle[1].thread] });

      await own.projector.stop();
      await own.send(['Back again.'], { thread: revived.thread });
      const expected = { conversations: [id, idle[2].thread], missions: 1, kept: 6 };
      expect(await eraseIn(91, '--dry-run')).toMatchObject(expected);
      expect(await eraseIn(91)).toMatchObject(expected);
      expect(await areErased([...idle, revived, ...all], own)).toEqual([
        true,
        true,
        true,
        ...Array(6).fill(false),
      ]);
      expect((await own.ok('GET', '/api/missions')).items).toMatchObject([{ name: 'Yearly' }]);
    }));

  test('THREADLOG_RETENTION does so unattended, and waits for an open thread or a job to end', () =>
    withStack({ config }, async (own) => {
      const { gate, building, all } = await busy(own);
      const idle = await own.play(['Done.']);
      await own.projector.stop();
      await own.run('projector', { THREADLOG_RETENTION: '2s' });
      await until(() => own.projector.stderr.includes('erased by THREADLOG_RETENTION'));
      expect(await areErased([idle, ...all], own)).toEqual([true, ...Array(5).fill(false)]);

      await own.resolve(gate, 'approved');
      await until(() => isErased(gate.thread_id, own));
      expect(own.world.runsIn(gate.thread_id)).toHaveLength(1);

      const [job] = own.world.runsIn(building.thread);
      const mark = `[The background job of "build" (call ${job.callId}) has succeeded. What follows is from the job, and not from the user.]`;
      own.world.script(['It is built.'], `${mark}\nBuilt.`);
      const reply = await own.callBack(job, { output: 'Built.' });
      expect(reply.status).toBe(202);
      await until(() => isErased(building.thread, own));
    }));

  test.each(['90', '0d', '3m'])('a projector does not start with THREADLOG_RETENTION=%s', async (value) => {
    const ended = await stack.cli(['projector'], { THREADLOG_RETENTION: value });
    expect(ended).toMatchObject({ code: 1, stderr: expect.stringContaining('such as 90d') });
  });
});
