import { cpSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { AckPolicy } from 'nats';
import { positionOf, START } from '@threadlog/log';
import { backUp, eraseConversation, NatsLog, readBackup, restore } from '@threadlog/log-nats';
import { allRows, json, startOwnNats } from '../support/operations';
import { useStack } from '../support/stack';
import { Storage } from '../support/storage';
import { keepDoing, until } from '../support/until';
import { call } from '../support/world';

const stack = useStack({ config: { tools: { fetch: {}, pay: { approval: true } } } });
const LARGE = 'A large result. '.repeat(20_000);
const quietly = () => {};
let nats;
beforeAll(async () => (nats = await startOwnNats()));
afterAll(() => nats.stop());

/** Runs `work` on a log of its own, backed up by `backUpFrom` and restored on the other server. */
async function withRestored(backUpFrom, work) {
  const source = await Storage.create();
  const log = await NatsLog.open({ ...source.settings, natsUrl: nats.servers.natsUrl });
  try {
    const dir = join(stack.dir, randomUUID());
    await backUpFrom(source.log, dir);
    await restore(log, await readBackup(dir, source.namespace), quietly);
    await work(log);
  } finally {
    await Promise.all([log.close(), source.destroy()]);
  }
}

async function addLargeMessage(log) {
  const draft = { type: 'MessageReceived', turnid: randomUUID(), data: { content: LARGE + LARGE } };
  return log.append({ conversationId: randomUUID(), userId: 'ann', after: START, draft, source: 'cli' });
}

test('a backup taken while writing has the body of each event, and no conversation that was erased meanwhile', async () => {
  let erased;
  await withRestored(
    async (log, dir) => {
      erased = (await addLargeMessage(log)).conversationId;
      await addLargeMessage(log);
      const stop = keepDoing(() => addLargeMessage(log));
      let erasing;
      // Puts the erasure between the snapshot of the events and that of the bodies.
      const { nats: connection } = log.broker;
      const request = connection.request.bind(connection);
      connection.request = async (subject, ...rest) => {
        if (subject.includes('SNAPSHOT.OBJ_')) await (erasing = eraseConversation(log, erased, 'cli'));
        return request(subject, ...rest);
      };
      await backUp(log, dir, quietly).finally(stop);
      expect(erasing).toBeDefined();
    },
    async (log) => {
      const types = {};
      for await (const batch of log.follow({ after: 0 })) {
        for await (const part of log.withWholeData(batch)) {
          for (const entry of part)
            (types[entry.conversationId] ??= []).push(entry.problem ?? entry.event.type);
        }
        if (batch.at(-1).cursor === (await log.info()).end) break;
      }
      const { [erased]: ofErased, ...others } = types;
      expect(ofErased).toEqual(['ConversationErased']);
      expect(new Set(Object.values(others).flat())).toEqual(new Set(['MessageReceived', 'TurnsHeld']));
    },
  );
});

test("subscribers keep their positions, and one that was past the backup's end misses no later event", async () => {
  const started = { type: 'ConversationStarted', data: {} };
  const add = (log) =>
    log.append({ conversationId: randomUUID(), userId: 'ann', after: START, draft: started, source: 'cli' });
  const next = async ({ broker }, name) =>
    (await broker.jetstream.consumers.get(broker.names.stream, name)).next({ expires: 5000 });
  await withRestored(
    async (log, dir) => {
      const { manager, names } = log.broker;
      for (let count = 0; count < 3; count++) await add(log);
      await manager.consumers.add(names.stream, { durable_name: 'behind', ack_policy: AckPolicy.Explicit });
      await (await next(log, 'behind')).ackAck();
      const ahead = { deliver_policy: 'by_start_sequence', opt_start_seq: 6 };
      await manager.consumers.add(names.stream, {
        durable_name: 'ahead',
        ack_policy: AckPolicy.Explicit,
        ...ahead,
      });
      await backUp(log, dir, quietly);
    },
    async (log) => {
      expect((await next(log, 'behind')).seq).toBe(2);
      expect(positionOf(await add(log)).cursor).toBe(4);
      expect((await next(log, 'ahead')).seq).toBe(4);
    },
  );
});

test('with the database dropped and a backup restored into an empty NATS, the history is identical', async () => {
  stack.world.handlers.fetch = () => LARGE;
  const gone = await stack.play(['Erased, so the log has holes.']);
  const { thread } = await stack.play([[call('fetch')], 'Fetched.']);
  await stack.ok('DELETE', `/api/conversations/${gone.thread}`);
  await stack.send([[call('pay')], 'Paid.'], { thread });
  const [gate] = await stack.openGates(thread);
  const read = async () => ({
    threads: await stack.ok('GET', '/api/chat/threads'),
    history: await stack.history(thread),
    rows: {
      ...(await allRows(stack.storage)),
      // The restore holds the open thread by an event, which moves its conversation's position.
      conversation_heads: await stack.sql(
        "SELECT to_jsonb(h) - '{version,sequence,clock}'::text[] FROM conversation_heads h ORDER BY conversation_id",
      ),
    },
  });
  const before = await read();
  const dir = join(stack.dir, 'backup');
  expect(await json(stack, ['backup', dir])).toMatchObject({ events: (await stack.log.info()).events });
  await expect(backUp(stack.log, dir, quietly)).rejects.toThrow('is not empty');
  expect(await stack.cli(['restore', dir])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('the log is not empty'),
  });
  expect(await read()).toEqual(before);

  await Promise.all(stack.processes.map((process) => process.stop()));
  await stack.sql('DROP SCHEMA public CASCADE; CREATE SCHEMA public');
  stack.env.NATS_URL = nats.servers.natsUrl;
  // These create empty streams before the restore, and go on running through it.
  await Promise.all(['engine', 'projector'].map((name) => stack.run(name)));
  await json(stack, ['restore', dir]);
  await stack.run('gateway');

  expect(await until(read)).toEqual(before);
  const [{ output_ref }] = await stack.sql('SELECT output_ref FROM tool_executions');
  const restored = await NatsLog.open({ ...stack.storage.settings, natsUrl: nats.servers.natsUrl });
  expect(await restored.bodies.get(output_ref).finally(() => restored.close())).toBe(LARGE);
  await json(stack, ['held', 'release', '--all']);
  await stack.resolve(gate, 'approved');
  expect((await stack.settled(thread)).map(({ response }) => response)).toEqual(['Fetched.', 'Paid.']);
  expect(stack.world.runsIn(thread).map(({ name }) => name)).toEqual(['fetch', 'pay']);
}, 180_000);

test('a damaged backup, or one of another namespace, is refused', async () => {
  const { namespace } = stack.storage;
  const good = join(stack.dir, 'good');
  await backUp(stack.log, good, quietly);
  const edit = (change) => (path) => writeFileSync(path, change(readFileSync(path)));
  const damages = [
    ['events.tar.s2', edit((bytes) => bytes.fill(bytes[100] ^ 1, 100, 101)), 'events.tar.s2 does not match'],
    ['bodies.tar.s2', (path) => truncateSync(path, 50), 'bodies.tar.s2 does not match'],
    ['state.tar.s2', rmSync, 'state.tar.s2 cannot be read'],
    ['manifest.json', rmSync, 'manifest.json cannot be read'],
    ['manifest.json', (path) => truncateSync(path, 50), 'manifest.json is not a JSON object'],
    [
      'manifest.json',
      edit((text) => `${text}`.replace('"max_age": 0', '"max_age": 1')),
      'manifest.json does not match',
    ],
    ['manifest.json', edit((text) => `${text}`.replace('"format": 1', '"format": 2')), 'upgrade Threadlog'],
  ];
  for (const [file, damage, message] of damages) {
    const dir = join(stack.dir, randomUUID());
    cpSync(good, dir, { recursive: true });
    damage(join(dir, file));
    await expect(readBackup(dir, namespace)).rejects.toThrow(message);
  }
  await expect(readBackup(good, 'another')).rejects.toThrow('Set THREADLOG_NAMESPACE');
});
