import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { START } from '@threadlog/log';
import { backUp, NatsLog, readBackup, restore } from '@threadlog/log-nats';
import { selectTurns } from '@threadlog/testing/replay';
import { spansOf } from '../../apps/cli/src/tracing/turn-spans';
import { allRows, json, startOwnNats } from '../support/operations';
import { clientOf, collect, newUser } from '../support/sse';
import { useStack } from '../support/stack';
import { call } from '../support/world';

const configOf = (release) => ({
  release,
  tools: { lookup: {}, refund: { approval: true } },
  agents: {
    default: { instructions: `Rules of ${release}.` },
    personal: { access: ['buyer'] },
    bare: { access: ['buyer'] },
  },
  extra: 'config.agents.personal.instructions = ({ userId }) => `Secret notes on ${userId}.`;',
});
const stack = useStack({ config: configOf('one') });
const admin = () => clientOf(stack);
const turnsOf = async (thread, as = stack) =>
  (await as.ok('GET', `/api/conversations/${thread}/state`)).turns;
const textsOf = async (thread, client = admin()) => {
  const steps = (await turnsOf(thread)).flatMap(({ model_steps }) => model_steps);
  return Promise.all(steps.map(async ({ id }) => (await client.instructions(thread, id)).text));
};

/** `across` begins on the release `one`, and ends on `two`. */
let ada, across, later;
beforeAll(async () => {
  ada = stack.actingFor('ada', { roles: 'buyer' });
  across = await ada.send([[call('refund')], [call('lookup')], 'Done.']);
  const [gate] = await stack.openGates(across.thread);
  await stack.engine.stop();
  stack.writeConfig(configOf('two'));
  await stack.run('engine');
  await stack.resolve(gate, 'approved');
  await stack.settled(across.thread);
  later = await ada.play(['Hello.']);
});

test('the state has the release of a turn and of each step, but not for an end user', async () => {
  expect(await turnsOf(across.thread)).toMatchObject([
    { release: 'one', model_steps: [{ release: 'one' }, { release: 'two' }, { release: 'two' }] },
  ]);
  for (const path of [`/api/conversations/${across.thread}/state`, '/api/stats', '/api/tool-executions'])
    expect(JSON.stringify(await ada.ok('GET', path))).not.toContain('"release');
});

test('a call counts for the release of the step that asked for it', async () => {
  const found = async (release) => (await admin().searchExecutions({ release })).items;
  expect(await found('one')).toMatchObject([{ tool_name: 'refund', release: 'one' }]);
  expect(await found('two')).toMatchObject([{ tool_name: 'lookup', release: 'two' }]);
  expect(await found('\0')).toEqual([]);

  for (const user of [undefined, 'ada'])
    expect(await admin().stats({ release: 'one', user })).toMatchObject({
      tools: [{ tool_name: 'refund' }],
      models: [{ steps: 1 }],
      releases: [{ release: 'one' }],
      days: [{ steps: 1, calls: 1 }],
    });
  const first = await admin().stats({ limit: 1 });
  const second = await admin().stats({ limit: 1, cursor: first.next_cursor });
  expect([...first.releases, ...second.releases]).toMatchObject([
    { release: 'two', steps: 3, calls: 1, errors: 0 },
    { release: 'one', steps: 1, calls: 1 },
  ]);
  expect(await json(stack, ['verify'])).toMatchObject({ ok: true });
});

test('a replay chooses turns by the release on which they began', async () => {
  const chosen = async (release) => {
    const options = { signal: new AbortController().signal, onProgress() {} };
    return [...(await selectTurns(stack.log, { release }, options)).turns.keys()];
  };
  expect([await chosen('one'), await chosen('two')]).toEqual([[across.thread], [later.thread]]);
});

test('the spans of a turn and of its steps name their releases', async () => {
  const events = (await stack.events(across.thread)).filter(({ turnid }) => turnid);
  const spans = spansOf({ conversationId: across.thread, turnId: across.turnId }, events);
  expect(spans.flatMap(({ attributes }) => attributes['threadlog.release'] ?? [])).toEqual([
    'one',
    'one',
    'two',
    'two',
  ]);
});

test('an admin reads what each step was given, also from a restored backup', async () => {
  const { thread } = await ada.play([[call('lookup')], 'Done.'], { agent: 'personal' });
  const prompt = stack.world.script(['{}']);
  await clientOf(stack).run(prompt, { threadId: thread, agent: 'personal', output: { type: 'object' } });
  await ada.play(['Done.'], { thread, agent: 'bare' });
  const withSchema = stack.world.requestsFor(prompt)[0].messages[0].content;
  expect(withSchema).toMatch(/^Secret notes on ada.\n\n.*JSON Schema/);

  const expectTexts = async (client) => {
    expect(await textsOf(across.thread, client)).toEqual(['Rules of one.', 'Rules of two.', 'Rules of two.']);
    expect(await textsOf(thread, client)).toEqual([
      'Secret notes on ada.',
      'Secret notes on ada.',
      withSchema,
      '',
    ]);
  };
  await expectTexts(admin());

  const nats = await startOwnNats();
  const { natsUrl } = nats.servers;
  const log = await NatsLog.open({ ...stack.storage.settings, natsUrl });
  try {
    const dir = join(stack.dir, 'backup');
    await backUp(stack.log, dir, () => {});
    await restore(log, await readBackup(dir, stack.storage.namespace), () => {});
    const gateway = await stack.launch('gateway', { NATS_URL: natsUrl });
    await expectTexts(clientOf({ gateway })).finally(() => gateway.stop());
  } finally {
    await log.close().finally(() => nats.stop());
  }
});

test("a user's own token gets their instructions from no route, and erasure takes them", async () => {
  const { client } = await newUser(stack, 'bob');
  const content = stack.world.script(['Done.']);
  const { thread_id: thread, turn_id: turnId } = await client.run(content, { agent: 'personal' });
  const rawViews = (reader) =>
    Promise.all([
      reader.log(thread),
      collect(reader.events(thread, { turnId })),
      collect(reader.live(thread, { turnId })),
    ]);
  const hasSecret = (view) => JSON.stringify(view).includes('Secret notes');
  expect((await rawViews(admin())).map(hasSecret)).toEqual([true, true, true]);
  expect([await rawViews(client), await allRows(stack.storage)].map(hasSecret)).toEqual([false, false]);

  const [{ id }] = (await turnsOf(thread))[0].model_steps;
  await expect(client.instructions(thread, id)).rejects.toMatchObject({ status: 403 });
  await expect(admin().instructions(later.thread, id)).rejects.toMatchObject({ status: 404 });
  await client.erase(thread);
  await expect(admin().instructions(thread, id)).rejects.toMatchObject({ status: 404 });
  expect(hasSecret(await stack.events(thread))).toBe(false);
});

test('a step of an earlier version has no release, and says that its instructions were not kept', async () => {
  const conversationId = randomUUID();
  let after = START;
  for (const { type, turnid, data } of await stack.events(later.thread)) {
    const draft = { type, turnid, data: { ...data, release: undefined, instructions: undefined } };
    const { cursor, event } = await stack.log.append({
      conversationId,
      userId: 'old',
      after,
      draft,
      source: 'cli',
    });
    after = { cursor, version: event.version };
  }
  const [turn] = await turnsOf(conversationId);
  expect(JSON.stringify(turn)).not.toContain('"release"');
  await expect(admin().instructions(conversationId, turn.model_steps[0].id)).rejects.toMatchObject({
    status: 404,
    message: expect.stringContaining('were not kept'),
  });
});
