import { randomUUID } from 'node:crypto';
import { ErrorCode, NatsError } from 'nats';
import { DamagedLogError, positionOf, START } from '@threadlog/event-log';
import { Storage } from '../../../test/support/storage';
import { connectionOptions } from './connection';

let storage, log;
beforeAll(async () => ({ log } = storage = await Storage.create()));
afterAll(() => storage.destroy());
afterEach(() => jest.restoreAllMocks());

const append = (conversationId, after, content = 'Hello.') =>
  log.append({
    conversationId,
    after,
    userId: 'ada',
    source: 'cli',
    draft: { type: 'MessageReceived', data: { content } },
  });

async function conversationOf(length) {
  const id = randomUUID();
  const stored = [];
  while (stored.length < length)
    stored.push(await append(id, stored.length ? positionOf(stored.at(-1)) : START));
  return { id, stored };
}

test('an event is a CloudEvent that any NATS client can read', async () => {
  const { id, stored } = await conversationOf(1);
  const message = await log.broker.manager.streams.getMessage(storage.namespace.toUpperCase(), {
    seq: stored[0].sequence,
  });

  expect(message.subject).toBe(`${storage.namespace}.events.${id.at(-1)}.${id}`);
  expect([message.header.get('Threadlog-Type'), message.header.get('Nats-Msg-Id')]).toEqual([
    'MessageReceived',
    `${id}:1`,
  ]);
  expect(message.json()).toMatchObject({
    specversion: '1.0',
    subject: id,
    version: 1,
    schemaversion: 1,
    userid: 'ada',
  });
});

test('of writers racing for a position exactly one wins', async () => {
  const { id, stored } = await conversationOf(1);
  const results = await Promise.all(
    Array.from({ length: 20 }, (_, index) => append(id, positionOf(stored[0]), `${index}`)),
  );

  expect(await log.read(id)).toEqual([stored[0], ...results.filter((result) => result !== 'conflict')]);
  expect(await log.read(id)).toHaveLength(2);
});

test('a stale or rewound position is a conflict, even with a version that is still free', async () => {
  const { id, stored } = await conversationOf(2);

  expect(await append(id, { version: 2, sequence: stored[0].sequence })).toBe('conflict');
  expect(await append(id, { version: 7, sequence: stored[1].sequence + 5 })).toBe('conflict');
});

test('an append whose acknowledgement is lost is found again, and stored once', async () => {
  const { requests, names } = log.broker;
  const ask = requests.ask.bind(requests);
  const asked = jest.spyOn(requests, 'ask').mockImplementationOnce(async (...args) => {
    await ask(...args);
    throw NatsError.errorForCode(ErrorCode.Timeout);
  });
  const { id, stored } = await conversationOf(1);

  expect(asked.mock.calls.map(([subject]) => subject)).toEqual([
    names.conversation(id),
    `$JS.API.STREAM.MSG.GET.${names.stream}`,
  ]);
  expect(await log.read(id)).toEqual(stored);
});

test.each([
  ['*', START],
  [randomUUID().toUpperCase(), START],
  [randomUUID(), { version: 0 }],
  [randomUUID(), { version: 0, sequence: '0' }],
])('an append that would be unguarded is refused (%#)', async (id, after) => {
  await expect(append(id, after)).rejects.toThrow(TypeError);
});

test.each([5, 40])(
  'a conversation of %i events reads in order, from any position, and a hole is reported',
  async (length) => {
    const [{ id, stored }] = await Promise.all([conversationOf(length), conversationOf(length)]);
    expect(await log.read(id)).toEqual(stored);
    expect(await log.read(id, positionOf(stored[1]))).toEqual(stored.slice(2));

    await log.broker.manager.streams.deleteMessage(log.broker.names.stream, stored[2].sequence);
    await expect(log.read(id)).rejects.toThrow(DamagedLogError);
    await expect(log.read(id)).rejects.toThrow('there is a hole, with version 4 after 2');
  },
);

test('a reader asks again when its request gets no answer', async () => {
  const { id, stored } = await conversationOf(3);
  const { nats } = log.broker;
  const publish = nats.publish.bind(nats);
  let pulls = 0;
  const dropFirstPull = (subject, ...rest) =>
    (subject.includes('.MSG.NEXT.') && ++pulls === 1) || publish(subject, ...rest);
  jest.spyOn(nats, 'publish').mockImplementation(dropFirstPull);

  const read = [];
  for await (const batch of log.follow({ after: 0, conversationId: id }))
    if (read.push(...batch) === 3) break;
  expect([read, pulls]).toEqual([stored, 2]);
});

test.each([
  ['is the only one at work', false],
  ['takes turns with another', true],
])('streamed text leaves before the next event of a conversation that %s', async (_case, hasCompany) => {
  const { nats, names } = log.broker;
  const { id, stored } = await conversationOf(2);
  if (hasCompany) await conversationOf(1);
  const seen = [];
  const subscription = nats.subscribe(`${storage.namespace}.*.*.${id}`, {
    callback: (_error, { subject }) => seen.push(subject),
  });

  log.signals.publishDelta('ada', { conversation_id: id, kind: 'text', offset: 0, text: 'Hel' });
  await append(id, positionOf(stored[1]));
  await nats.flush();
  subscription.unsubscribe();
  expect(seen).toEqual([names.deltas('ada', id), names.conversation(id)]);
});

test('each request has its own timeout, also after a time with none open', async () => {
  const { nats, requests } = log.broker;
  const subject = `silent.${randomUUID()}`;
  const received = [];
  const subscription = nats.subscribe(subject, { callback: (_error, message) => received.push(message) });
  const ask = (timeoutMs) => requests.ask(subject, Buffer.from('?'), timeoutMs);

  await expect(ask(1)).rejects.toMatchObject({ code: 'TIMEOUT' });
  const patient = ask(60_000);
  await expect(ask(1)).rejects.toMatchObject({ code: 'TIMEOUT' });
  await nats.flush();
  received[1].respond('Here.');
  expect((await patient).string()).toBe('Here.');
  subscription.unsubscribe();
});

test('the log cannot be purged', async () => {
  await expect(log.broker.manager.streams.purge(log.broker.names.stream)).rejects.toThrow('not permitted');
});

test('credentials and TLS in NATS_URL reach the client', () => {
  expect(connectionOptions('tls://ada:p%40ss@one:4222, tls://two:4223')).toMatchObject({
    servers: ['one:4222', 'two:4223'],
    user: 'ada',
    pass: 'p@ss',
    tls: {},
  });
  expect(connectionOptions('nats://secret@one')).toMatchObject({ token: 'secret' });
});
