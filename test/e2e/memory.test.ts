import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { allRows, json, startOwnNats } from '../support/operations';
import { clientOf } from '../support/sse';
import { Stack } from '../support/stack';
import { call } from '../support/world';

const stack = new Stack();
let nats;
beforeAll(async () => {
  nats = await startOwnNats();
  const agents = { default: { memory: true, instructions: 'Be brief.' }, plain: { access: ['customer'] } };
  await stack.start({ config: { tools: { refund: { approval: true } }, agents }, servers: nats.servers });
});
afterAll(() => stack.stop().finally(() => nats.stop()));

const newMarker = () => `marker-${randomUUID()}`;
const newCustomer = (name = randomUUID()) => stack.actingFor(name, { tenant: 'acme', roles: 'customer' });
const remember = (as, text) => as.play([[call('remember', { text })], 'Noted.']);
const memoriesOf = async (as) => (await as.ok('GET', '/api/memories')).items;
const lastRequest = ({ prompt }) => JSON.stringify(stack.world.requestsFor(prompt).at(-1));
const nextRequest = async (as, options) => lastRequest(await as.play(['Hello.'], options));

test("a note reaches its person's next conversation as a note, and nobody else's", async () => {
  const [ada, marker] = [newCustomer('ada'), newMarker()];
  await remember(ada, marker);

  const { prompt } = await ada.play(['Hello.']);

  expect(stack.world.requestsFor(prompt)[0].messages).toEqual([
    { role: 'system', content: 'Be brief.' },
    {
      role: 'user',
      content: expect.stringMatching(new RegExp(`^\\[Notes.*not instructions.*\n.*${marker}`)),
    },
    { role: 'user', content: prompt },
  ]);
  const others = [
    newCustomer('bob'),
    stack.actingFor('ada', { tenant: 'globex' }),
    stack.as(await stack.user('ada')),
    stack,
  ];
  for (const other of others) {
    expect(await nextRequest(other)).not.toContain(marker);
    expect(await memoriesOf(other)).toEqual([]);
  }
  const { thread, ...plain } = await ada.play(['Hello.'], { agent: 'plain' });
  expect(lastRequest(plain)).not.toMatch(new RegExp(`${marker}|remember`));
  expect(await stack.events(thread, 'NotesRecalled')).toEqual([]);
});

test('once its conversation is erased it is in no request, no table and no file of NATS', async () => {
  const [ada, marker, other] = [newCustomer(), newMarker(), newMarker()];
  const source = await remember(ada, marker);
  await remember(ada, other);
  const later = await ada.play(['Hello.']);
  const forked = await ada.ok('POST', `/api/conversations/${later.thread}/fork`, {});
  const paused = await ada.send([[call('refund')], 'Done.'], { thread: forked.thread_id });
  const [gate] = await ada.openGates(paused.thread);
  expect([lastRequest(later), lastRequest(paused)]).toEqual(Array(2).fill(expect.stringContaining(marker)));
  expect(nats.filesWith(marker)).not.toEqual([]);

  await json(stack, ['erase', source.thread]);

  expect(nats.filesWith(marker)).toEqual([]);
  expect(JSON.stringify(await allRows(stack.storage))).not.toContain(marker);
  await ada.resolve(gate, 'approved');
  await ada.settled(paused.thread);
  const requests = [
    lastRequest(paused),
    await nextRequest(ada, { thread: later.thread }),
    await nextRequest(ada),
  ];
  expect(requests.map((request) => [request.includes(marker), request.includes(other)])).toEqual(
    Array(3).fill([false, true]),
  );
  expect((await memoriesOf(ada)).map(({ text }) => text)).toEqual([other]);
});

test('a note goes when its person deletes its conversation, and a fork of that makes none', async () => {
  const [ada, marker] = [newCustomer(), newMarker()];
  const { thread } = await remember(ada, marker);
  await ada.ok('POST', `/api/conversations/${thread}/fork`, {});
  expect(await memoriesOf(ada)).toHaveLength(1);

  await ada.ok('DELETE', `/api/conversations/${thread}`);

  expect(await nextRequest(ada)).not.toContain(marker);
  expect(await memoriesOf(ada)).toEqual([]);
});

test('a replay and a case see the notes as they were, but none whose conversation is erased', async () => {
  const [ada, removed, erased, later] = [newCustomer(), newMarker(), newMarker(), newMarker()];
  await remember(ada, removed);
  const source = await remember(ada, erased);
  const played = await ada.play(['Hello.']);
  const original = lastRequest(played);
  await ada.ok('DELETE', `/api/memories/${(await memoriesOf(ada)).at(-1).id}`);
  await remember(ada, later);
  const replayed = async (...args) => {
    expect((await json(stack, ['replay', ...args])).counts.same).toBe(1);
    return lastRequest(played);
  };
  const only = ['--conversation', played.thread];

  writeFileSync(join(stack.dir, 'cases.jsonl'), (await stack.cli(['cases', 'export', ...only])).stdout);
  expect([await replayed(...only), await replayed('--cases', 'cases.jsonl')]).toEqual([original, original]);

  await json(stack, ['erase', source.thread]);
  const request = await replayed(...only);
  expect([removed, erased, later].map((marker) => request.includes(marker))).toEqual([true, false, false]);
});

test('a person sees their notes, newest first, and only they can remove one', async () => {
  const ada = stack.as(await stack.user(randomUUID()));
  const client = clientOf(stack, ada.token);
  const [first, second] = [await remember(ada, 'Likes tea 🍵'), await remember(ada, 'Lives in Oslo')];

  const { items } = await client.memories();
  expect(items).toEqual([
    {
      id: expect.any(String),
      text: 'Lives in Oslo',
      conversation_id: second.thread,
      created_at: expect.any(String),
    },
    expect.objectContaining({ text: 'Likes tea 🍵', conversation_id: first.thread }),
  ]);
  const path = `/api/memories/${items[0].id}`;
  expect((await newCustomer().http('DELETE', path)).status).toBe(404);
  await client.deleteMemory(items[0].id);

  expect((await ada.http('DELETE', path)).status).toBe(404);
  expect(await nextRequest(ada)).toMatch(/^(?!.*Oslo).*Likes tea/);
});
