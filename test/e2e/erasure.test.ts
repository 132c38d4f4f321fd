import { randomUUID } from 'node:crypto';
import { positionOf } from '@threadlog/log';
import { eraseConversation, unfinishedErasures } from '@threadlog/log-nats';
import { HistoryProjection } from '@threadlog/history';
import { rebuild, verify } from '@threadlog/projection';
import { allRows, json, startOwnNats } from '../support/operations';
import { Stack } from '../support/stack';
import { latch, until } from '../support/until';
import { call } from '../support/world';

const stack = new Stack();
let nats;
beforeAll(async () => {
  nats = await startOwnNats();
  const tools = { fetch: { ignoresSignal: true }, pay: { approval: true } };
  await stack.start({ apart: ['engine', 'projector'], config: { tools }, servers: nats.servers });
});
afterAll(() => stack.stop().finally(() => nats.stop()));

const newSecret = () => `secret-${randomUUID()}`;
const erase = (thread) => stack.http('DELETE', `/api/conversations/${thread}`);
const inTables = async (text) => JSON.stringify(await allRows(stack.storage)).includes(text);
const large = (text) => `${text} `.repeat(20_000);

function playWith(secret) {
  stack.world.handlers.fetch = () => large(secret);
  return stack.play([[call('fetch', { secret })], `Found ${secret}.`], { prompt: large(secret) });
}

test("after erasure the text is in no table and none of NATS's files, and a rebuild does not bring it back", async () => {
  const [secret, kept] = [newSecret(), newSecret()];
  const { thread } = await playWith(secret);
  const neighbour = await playWith(kept);
  await stack.log.bodies.put(thread, `no event refers to this ${secret}`);
  const { jetstream, names } = stack.log.broker;
  await jetstream.publish(
    `$O.${names.bodies}.C.${thread}.${randomUUID()}`,
    `a put that was cut short ${secret}`,
  );
  expect(nats.filesWith(secret).some((path) => path.includes('OBJ_'))).toBe(true);
  expect(nats.filesWith(secret).some((path) => path.includes(names.stream))).toBe(true);
  expect(await inTables(secret)).toBe(true);

  expect((await erase(thread)).status).toBe(204);

  expect(nats.filesWith(secret)).toEqual([]);
  expect(await inTables(secret)).toBe(false);
  await json(stack, ['rebuild']);
  expect(await inTables(secret)).toBe(false);
  expect((await stack.events(thread)).map(({ type }) => type)).toEqual(['ConversationErased']);
  expect((await stack.http('GET', `/api/chat/history?thread_id=${thread}`)).status).toBe(404);
  expect((await stack.http('POST', '/api/chat/send', { thread_id: thread, content: 'Hello?' })).status).toBe(
    404,
  );
  expect((await erase(thread)).status).toBe(204);

  expect((await stack.settled(neighbour.thread))[0].response).toBe(`Found ${kept}.`);
  const { output_ref } = (await stack.eventOf(neighbour.thread, 'ActionExecuted')).data;
  const plainClient = await jetstream.views.os(names.bodies);
  expect(Buffer.from(await plainClient.getBlob(output_ref.key)).toString()).toBe(large(kept));
});

test('fault 20: erasing a conversation takes its open gate off the list, and the tool can never run', async () => {
  const { thread } = await stack.send([[call('pay')], 'Paid.']);
  const [gate] = await stack.openGates(thread);

  expect((await erase(thread)).status).toBe(204);

  expect((await stack.ok('GET', '/api/gates')).items).toEqual([]);
  expect((await stack.resolve(gate, 'approved')).status).toBe(404);
  expect((await stack.resolve(gate, 'approved', { thread_id: thread })).status).toBe(404);
  await stack.play(['The engine has moved on.']);
  expect(stack.world.runsIn(thread)).toEqual([]);
  expect((await stack.events(thread)).map(({ type }) => type)).toEqual(['ConversationErased']);
});

test('a large result that arrives after the erasure is not kept', async () => {
  const secret = newSecret();
  const result = latch();
  stack.world.handlers.fetch = () => result;
  const { thread } = await stack.send([[call('fetch')], 'Never said.']);
  await until(() => stack.world.runsIn(thread).length === 1);
  await erase(thread);
  result.open(large(secret));
  await stack.log.bodies.put(thread, large(secret));
  await stack.play(['The engine has moved on.']);

  await until(() => nats.filesWith(secret).length === 0);
  expect((await stack.events(thread)).map(({ type }) => type)).toEqual(['ConversationErased']);
});

test('an erasure whose process died after the tombstone finishes by itself', async () => {
  const secret = newSecret();
  const { thread } = await playWith(secret);
  const draft = { type: 'ConversationErased', data: {} };
  const after = positionOf(await stack.log.head(thread));
  await stack.log.append({ conversationId: thread, userId: 'admin', after, draft, source: 'cli' });

  await until(() => nats.filesWith(secret).length === 0);
  await until(async () => !(await inTables(secret)));

  await stack.log.state.put(`erasing.${thread}`, { at: 0 });
  await until(async () => !(await unfinishedErasures(stack.log)).includes(thread));
});

function replayJob() {
  const { log, databaseUrl } = stack.storage;
  return { projection: new HistoryProjection(log, databaseUrl, console), log, databaseUrl, onProgress() {} };
}

test('a rebuild that has already read a conversation does not bring it back after its erasure', async () => {
  const secret = newSecret();
  const { thread } = await stack.play([secret]);
  const job = replayJob();
  const write = job.projection.createWriter();
  let status;
  job.projection.createWriter = () => async (entries, commit) => {
    await write(entries, commit);
    const sql = await commit.transaction();
    const { rows } = await sql.query('SELECT FROM conversation_messages WHERE content = $1', [secret]);
    if (rows.length > 0) status ??= (await erase(thread)).status;
  };

  await rebuild(job);

  expect(status).toBe(204);
  expect(await inTables(secret)).toBe(false);
});

test('verify does not count the rows of an erasure that the projector has yet to reach', async () => {
  const { thread } = await stack.play(['Soon gone.']);
  const holder = await stack.storage.pool.connect();
  try {
    await holder.query('BEGIN; SELECT FROM threadlog_checkpoints FOR UPDATE');
    await eraseConversation(stack.log, thread, 'cli');

    expect(await verify(replayJob())).toMatchObject({ ok: true, differences: [] });
    expect(await stack.rows(thread)).toHaveLength(2);
  } finally {
    holder.release(true);
  }
});

test('a quarantined conversation can be erased, and one that never was cannot', async () => {
  const secret = newSecret();
  const { thread } = await stack.play(['Kept so far.']);
  await stack.storage.publishRaw(thread, `not JSON, but ${secret}`);

  expect(await json(stack, ['erase', thread])).toEqual({ conversation_id: thread, tables_cleared: true });

  expect(nats.filesWith(secret)).toEqual([]);
  expect(await stack.sql('SELECT FROM conversation_heads WHERE quarantine IS NOT NULL')).toEqual([]);
  expect((await erase(randomUUID())).status).toBe(404);
  expect((await erase('*')).status).toBe(400);
});

test('a gateway alone erases from the log, and the tables follow later', async () => {
  const secret = newSecret();
  const { thread } = await playWith(secret);
  await Promise.all([stack.engine.kill(), stack.projector.kill()]);

  expect((await erase(thread)).status).toBe(202);

  expect(nats.filesWith(secret)).toEqual([]);
  await stack.run('projector');
  await until(async () => !(await inTables(secret)));
});
