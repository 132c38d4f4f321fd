import { randomUUID } from 'node:crypto';
import { ErrorCode, NatsError } from 'nats';
import { DamagedLogError, positionOf, START, userToken } from '@threadlog/log';
import { Storage } from '../../../test/support/storage';
import { until } from '../../../test/support/until';
import { connectionOptions } from './connection';
import { NatsLog } from './nats-log';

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
    seq: stored[0].cursor,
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

test('an append whose acknowledgement is lost is found again, and stored once', async () => {
  const { nats, names } = log.broker;
  const request = nats.request.bind(nats);
  const asked = jest.spyOn(nats, 'request').mockImplementationOnce(async (...args) => {
    await request(...args);
    throw NatsError.errorForCode(ErrorCode.Timeout);
  });
  const { id, stored } = await conversationOf(1);

  expect(asked.mock.calls.map(([subject]) => subject)).toEqual([
    names.conversation(id),
    `$JS.API.STREAM.MSG.GET.${names.stream}`,
  ]);
  expect(await log.read(id)).toEqual(stored);
});

test.each([5, 40])('a hole in a conversation of %i events is reported', async (length) => {
  const [{ id, stored }] = await Promise.all([conversationOf(length), conversationOf(length)]);
  await log.broker.manager.streams.deleteMessage(log.broker.names.stream, stored[2].cursor);
  await expect(log.read(id)).rejects.toThrow(DamagedLogError);
  await expect(log.read(id)).rejects.toThrow('there is a hole, with version 4 after 2');
});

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

const deltasOfAda = (conversationId) => `${storage.namespace}.deltas.${userToken('ada')}.${conversationId}`;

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

  log.bus.publishDelta('ada', { conversation_id: id, kind: 'text', offset: 0, text: 'Hel' });
  await append(id, positionOf(stored[1]));
  await nats.flush();
  subscription.unsubscribe();
  expect(seen).toEqual([deltasOfAda(id), names.conversation(id)]);
});

test('a message that cannot be handled is reported without its text, and the connection goes on', async () => {
  const warnings = [];
  const own = await NatsLog.open(storage.settings, (warning) => warnings.push(warning));
  const deltas = [];
  const conversation_id = randomUUID();
  own.bus.onDeltas('ada', (delta) => deltas.push(delta.text));
  own.broker.nats.publish(deltasOfAda(conversation_id), '{"private words');
  own.bus.publishDelta('ada', { conversation_id, text: 'Still here.' });
  await until(() => deltas.length > 0).finally(() => own.close());

  expect(deltas).toEqual(['Still here.']);
  expect(warnings).toEqual([expect.stringMatching(/^A message from NATS could not be handled/)]);
  expect(warnings[0]).not.toContain('private');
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
