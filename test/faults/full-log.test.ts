import { json, withOwnNats } from '../support/operations';
import { withStack } from '../support/stack';
import { appendTo, conversationIn } from '../support/subscribers';
import { latch, until } from '../support/until';
import { call } from '../support/world';

const MIB = 1024 * 1024;
const config = { tools: { pay: {} } };
const FULL = expect.stringMatching(/log is full/);
const readiness = async (service) => (await fetch(`${service.url}/readyz`)).json();
const erase = (stack, thread) => stack.http('DELETE', `/api/conversations/${thread}`);

/** Appends messages of each size in turn, until they are refused. */
async function fill(stack, sizes) {
  const id = conversationIn('f');
  for (const size of sizes) {
    const appendMany = () => appendTo(stack.log, id, ...Array(500).fill('x'.repeat(size)));
    await expect(appendMany()).rejects.toThrow(/log is full/);
  }
  return id;
}

const LIMITS = [
  ['max_file_store', { jetstream: 'max_file_store: 6MB' }, {}],
  [
    'storage quota',
    {
      config: `accounts { team { jetstream { max_file: 6MB }, users: [{ user: team, password: team }] } }
               no_auth_user: team`,
    },
    {},
  ],
  [
    'THREADLOG_MAX_BYTES',
    {},
    { env: { THREADLOG_MAX_BYTES: String(6 * MIB) }, logSettings: { maxBytes: 6 * MIB } },
  ],
];

test.each(LIMITS)('at %s everything says so, erasure works, and threads go on', (limit, extras, options) =>
  withOwnNats(extras, { config, ...options }, async (stack, nats) => {
    const kept = await stack.play(['Kept.']);
    const small = await stack.play(['A small secret.']);
    const result = latch();
    stack.world.handlers.pay = () => result;
    const paying = await stack.send([[call('pay')], 'Paid.']);
    await until(() => stack.world.toolRuns.length === 1);
    const large = await fill(stack, [400_000, 20_000, 1000, 1]);
    result.open('paid '.repeat(5000));

    await until(() => stack.engine.stderr.includes('log is full'));
    for (const thread_id of [kept.thread, paying.thread]) {
      const refused = await stack.http('POST', '/api/chat/send', {
        thread_id,
        content: 'More. '.repeat(200),
      });
      expect(refused).toMatchObject({ status: 503, body: expect.stringMatching(`log is full.*${limit}`) });
    }
    expect(await stack.http('POST', '/api/chat/thread/new')).toMatchObject({ status: 503, body: FULL });
    const services = [stack.engine, stack.projector, stack.gateway, await stack.run('engine')];
    for (const service of services)
      expect(await readiness(service)).toMatchObject({ ready: false, checks: { nats: FULL } });
    expect((await stack.cli(['status'])).stdout).toEqual(FULL);
    expect((await stack.ok('GET', '/api/status')).log.full).toEqual(FULL);
    expect((await stack.history(kept.thread)).turns).toMatchObject([{ response: 'Kept.' }]);

    expect((await erase(stack, small.thread)).status).toBe(204);
    expect(nats.filesWith('A small secret.')).toEqual([]);
    expect(await json(stack, ['erase', large])).toMatchObject({ tables_cleared: true });

    expect(await stack.settled(paying.thread)).toMatchObject([{ response: 'Paid.' }]);
    expect([stack.world.toolRuns.length, stack.world.requestsFor(paying.prompt).length]).toEqual([1, 2]);
    for (const service of services) await until(() => service.isReady());
    expect((await stack.play(['Again.'], { thread: kept.thread })).turn.response).toBe('Again.');
    expect(await json(stack, ['verify'])).toMatchObject({ ok: true });
    expect((await json(stack, ['status'])).quarantined).toEqual([]);
  }),
);

test.each(LIMITS)(
  'at %s a log that refuses only large messages counts as full too',
  (_limit, extras, options) =>
    withOwnNats(extras, { services: ['projector'], ...options }, async (stack) => {
      const large = await fill(stack, [400_000]);
      expect((await json(stack, ['status'])).log.full).toEqual(FULL);
      await json(stack, ['erase', large]);
      expect((await json(stack, ['status'])).log.full).toBeUndefined();
    }),
);

test('with no reserve, a conversation makes room for its own tombstone, or says that it is too small to', () =>
  withOwnNats({ jetstream: 'max_file_store: 3MB' }, { services: [] }, async (stack) => {
    const small = conversationIn('a');
    await appendTo(stack.log, small, 'One.', 'Two.');
    const large = await fill(stack, [400_000]);

    expect(await stack.cli(['erase', small])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/full.*Erase it again/),
    });
    for (const id of [large, small]) {
      await json(stack, ['erase', id]);
      expect((await stack.events(id)).map(({ type }) => type)).toEqual(['ConversationErased']);
    }
  }));

test('a stream that fills to its last byte keeps its oldest event', () =>
  withOwnNats({}, { services: [], logSettings: { maxBytes: 64 * 1024 } }, async ({ log }) => {
    const [first] = await appendTo(log, conversationIn('a'), 'The oldest.');
    await fill({ log }, [1000]);
    const { bytes } = await log.info();
    // From too large, through the sizes that an older server takes although they do not fit.
    for (let size = 64 * 1024 - bytes; size > 0 && (await log.info()).bytes === bytes; size -= 20) {
      await appendTo(log, conversationIn('b'), 'x'.repeat(size)).catch((error) =>
        expect(error.message).toEqual(FULL),
      );
    }
    expect(await log.entryAt(first.cursor)).toEqual(first);
  }));

test('a size for streams that have none is not applied, and the service says so', () =>
  withStack({ services: ['engine'], env: { THREADLOG_MAX_BYTES: '1000' } }, async (stack) => {
    expect(stack.engine.stderr).toContain('THREADLOG_MAX_BYTES does not apply');
    expect(await appendTo(stack.log, conversationIn('a'), 'x'.repeat(2000))).toHaveLength(1);
  }));

test('a restore gives the streams a size, and refuses one that the backup does not fit in', () =>
  withOwnNats({}, { services: [] }, async (stack) => {
    const { manager, names } = stack.log.broker;
    const id = conversationIn('a');
    await appendTo(stack.log, id, ...Array(10).fill('x'.repeat(100_000)));
    await json(stack, ['backup', 'backup']);
    await manager.streams.delete(names.stream);
    const restore = (bytes) => stack.cli(['restore', 'backup'], { THREADLOG_MAX_BYTES: String(bytes) });

    expect(await restore(MIB / 2)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('Raise THREADLOG_MAX_BYTES'),
    });
    expect(await restore(2 * MIB)).toMatchObject({ code: 0 });
    expect(await stack.events(id)).toHaveLength(10);
    for (const name of Object.values(names.streams))
      expect((await manager.streams.info(name)).config.max_bytes).toBe(2 * MIB);
  }));
