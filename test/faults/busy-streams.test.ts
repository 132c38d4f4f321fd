import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { get } from 'node:http';
import { sumBy } from 'es-toolkit/math';
import { Link } from '../support/link';
import { recordedTurn, recordFor } from '../support/recorded-turns';
import { collect, openStream } from '../support/sse';
import { useStack } from '../support/stack';
import { until } from '../support/until';

const MB = 1e6;
const CHAT = '/api/chat/events';
const PADDING = 'x'.repeat(400_000);
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

const stack = useStack({ services: ['projector'] });
/** Between the gateway and NATS. */
let link;
beforeAll(async () => {
  link = await Link.to(stack.env.NATS_URL);
  await stack.run('gateway', { NATS_URL: link.url });
  await until(() => stack.gateway.isReady());
});
afterAll(() => link.close());

const sentByNats = () => sumBy([...link.connections], ({ sockets: [, server] }) => server.bytesRead);
async function bytesSentDuring(work) {
  const before = sentByNats();
  await work();
  return sentByNats() - before;
}

async function newPerson() {
  const userId = randomUUID();
  const record = (drafts, conversationId) => recordFor(stack.log, { userId }, drafts, conversationId);
  return { ...(await stack.user(userId)), record };
}

/** Each is answered with its number and 400 kB. */
const largeTurns = (count) => times(count, (number) => recordedTurn(`${number} ${PADDING}`)).flat();
const logOthers8Mb = () => recordFor(stack.log, { userId: 'busy' }, largeTurns(20));
const projected = () => until(async () => (await stack.ok('GET', '/api/status')).projector.lag === 0);
const openStreams = () => stack.gateway.metric('threadlog_open_streams');
const repliesIn = ({ frames }) =>
  frames.flatMap(({ data }) => (data.type === 'response' ? data.content : []));

/** The projector has one, and so has a gateway while it has a stream and for a moment after. */
async function readers() {
  const { manager, names } = stack.log.broker;
  return (await collect(manager.consumers.list(names.stream))).filter(({ name }) =>
    name.startsWith('reader-'),
  );
}

/** The id from which a page that leaves now would resume. */
async function placeNow() {
  const stream = await openStream(stack.gateway, CHAT);
  stream.close();
  // Or what the gateway reads live would pass for a part of the resume.
  await until(async () => (await readers()).length <= 1);
  return stream.headers.get('threadlog-stream-start');
}

/** The replies that a resumed stream gets, up to the one that says "last". */
async function resume({ token }, lastId, gateway = stack.gateway) {
  const stream = await openStream(gateway, CHAT, { token, lastId });
  await stream.upTo(({ content }) => content === 'last');
  stream.close();
  return repliesIn(stream);
}

/** Opens a stream and reads nothing. Gives its response. */
async function stall({ token }, path, gateway = stack.gateway) {
  const [response] = await once(get(`${gateway.url}${path}?token=${token}`), 'response');
  expect(response.statusCode).toBe(200);
  return response.on('error', () => {});
}

afterEach(() => until(async () => (await openStreams()) === 0));

describe('30 pages that resume after someone else has logged 8 MB', () => {
  /** Each person has two conversations, whose turns alternate. `meanwhile` comes before the last turn. */
  async function missTurns(meanwhile) {
    const people = await Promise.all(times(30, newPerson));
    const lastId = await placeNow();
    const firsts = await Promise.all(people.map(({ record }) => record(recordedTurn('a'))));
    await Promise.all(people.map(({ record }) => record(recordedTurn('b'))));
    await Promise.all(people.map(({ record }, index) => record(recordedTurn('c'), firsts[index])));
    await meanwhile();
    await Promise.all(people.map(({ record }, index) => record(recordedTurn('last'), firsts[index])));
    return async (gateway) => {
      const replies = await Promise.all(people.map((person) => resume(person, lastId, gateway)));
      expect(replies).toEqual(times(30, () => ['a', 'b', 'c', 'last']));
    };
  }

  test('read only their own events', async () => {
    const resumeAll = await missTurns(logOthers8Mb);
    await projected();
    expect(await bytesSentDuring(resumeAll)).toBeLessThan(1 * MB);
  });

  test('read what the tables lack once between them, also when they resume again', async () => {
    const resumeAll = await missTurns(async () => {
      await projected();
      await stack.projector.kill('SIGTERM');
      await logOthers8Mb();
    });
    try {
      expect(await bytesSentDuring(resumeAll)).toBeLessThan(10 * MB);
      expect(await bytesSentDuring(resumeAll)).toBeLessThan(1 * MB);
    } finally {
      await stack.run('projector');
    }
  });

  test('read the log once between them while the database is down', async () => {
    const resumeAll = await missTurns(logOthers8Mb);
    const database = await Link.to(stack.env.DATABASE_URL);
    const gateway = await stack.launch('gateway', { NATS_URL: link.url, DATABASE_URL: database.url });
    database.close();
    expect(await bytesSentDuring(() => resumeAll(gateway))).toBeLessThan(10 * MB);
    await gateway.kill('SIGTERM');
  });
});

test('a resume has the turns of a conversation that is quarantined, or too large for a page', async () => {
  const person = await newPerson();
  const damaged = await person.record(recordedTurn('before'));
  const { event } = await stack.log.head(damaged);
  await stack.storage.publishRaw(damaged, { ...event, id: randomUUID(), version: event.version + 2 });
  const lastId = await placeNow();
  await person.record(recordedTurn('quarantined'), damaged);
  await person.record(times(400, (number) => recordedTurn(`${number}`)).flat());
  await person.record(recordedTurn('last'));
  await projected();
  expect((await stack.ok('GET', '/api/status')).quarantined).toHaveLength(1);
  expect(await resume(person, lastId)).toEqual(['quarantined', ...times(400, String), 'last']);
});

test('a resume passes over events that were removed after the tables saw them', async () => {
  const person = await newPerson();
  const lastId = await placeNow();
  await person.record(recordedTurn('first'));
  const erased = await person.record(recordedTurn('secret'));
  await person.record(recordedTurn('second'));
  await projected();
  await stack.projector.kill('SIGTERM');
  const { manager, names } = stack.log.broker;
  for (const { cursor } of await stack.log.read(erased))
    await manager.streams.deleteMessage(names.stream, cursor, false);
  await person.record(recordedTurn('last'));
  expect(await resume(person, lastId)).toEqual(['first', 'second', 'last']);
  await stack.run('projector');
});

describe('a conversation of 16 MB', () => {
  let owner, thread;
  beforeAll(async () => {
    owner = await newPerson();
    thread = await owner.record(largeTurns(40));
    await projected();
  });

  test('is read for a page of the raw log only as far as the page needs', async () => {
    const read = () => stack.ok('GET', `/api/conversations/${thread}/log?limit=2`, undefined, owner);
    expect(await bytesSentDuring(() => Promise.all(times(20, read)))).toBeLessThan(20 * 1.5 * MB);
  });

  test('is gathered into a few answers at a time, however many are asked for', async () => {
    const before = sentByNats();
    const read = async () => {
      const { status } = await stack.http(
        'GET',
        `/api/conversations/${thread}/log?limit=1000`,
        undefined,
        owner,
      );
      return { status, sentSoFar: sentByNats() - before };
    };
    const answers = times(15, read);
    // Each takes 5 MB of events. Side by side, all would be read before the first is answered.
    expect((await Promise.race(answers)).sentSoFar).toBeLessThan(45 * MB);
    expect((await Promise.all(answers)).map(({ status }) => status)).toEqual(times(15, () => 200));
  });

  test("is read by 40 streams a few pages at a time, and another person's resume goes past them", async () => {
    const other = await newPerson();
    const lastId = await placeNow();
    await other.record(recordedTurn('last'));
    await projected();
    const path = `/api/conversations/${thread}/events`;
    link.delayMs = 20;
    const streams = await Promise.all(times(40, async () => (await stall(owner, path)).resume()));

    // In one line with the owner's, each of its reads would wait for 40 pages.
    expect(await bytesSentDuring(() => resume(other, lastId))).toBeLessThan(30 * MB);
    link.heal();
    for (const stream of streams) stream.destroy();
  });

  test("is kept for one person's stalled readers only up to their limit, and another's is not dropped", async () => {
    const other = await newPerson();
    const path = `/api/conversations/${await other.record(largeTurns(40))}/events`;
    const bystander = await stall(other, path);
    const stalled = await Promise.all(times(36, () => stall(owner, `/api/conversations/${thread}/events`)));
    // Each keeps a page of 800 kB and a frame of 400, so 32 MiB are enough for 27.
    await until(async () => (await openStreams()) <= 1 + 27);
    expect(stack.gateway.stderr).toContain('THREADLOG_USER_STREAM_BYTES');
    await until(async () => (await readers()).length === 2);

    let text = '';
    bystander.setEncoding('utf8').on('data', (part) => (text += part));
    await until(() => text.includes('"response":"39 '));
    for (const response of [bystander, ...stalled]) response.destroy();
  });
});

test("live events wait for one person's stalled readers only up to their limit, and their stream that reads stays", async () => {
  const gateway = await stack.launch('gateway', { THREADLOG_USER_STREAM_BYTES: String(3 * MB) });
  const person = await newPerson();
  const threads = await Promise.all(times(3, () => person.record([])));
  const stalled = await Promise.all(
    threads.map((id) => stall(person, `/api/conversations/${id}/events`, gateway)),
  );
  const reading = await openStream(gateway, CHAT, person);
  for (let turns = 1; (await gateway.metric('threadlog_open_streams')) === 4; turns++) {
    await person.record(largeTurns(1), threads[turns % 3]);
    await until(() => repliesIn(reading).length === turns);
  }
  // A stream that falls 8 MiB behind by itself is dropped without a word.
  await until(() => gateway.stderr.includes('3000000 bytes behind (THREADLOG_USER_STREAM_BYTES)'));
  await person.record(recordedTurn('last'));
  await reading.upTo(({ content }) => content === 'last');
  for (const response of stalled) response.destroy();
  await gateway.kill('SIGTERM');
});

test('a body is read once for all the streams that follow its conversation', async () => {
  const person = await newPerson();
  const streams = await Promise.all(times(20, () => openStream(stack.gateway, CHAT, person)));
  const sent = await bytesSentDuring(async () => {
    await person.record(recordedTurn('last', 'x'.repeat(MB)));
    await Promise.all(streams.map((stream) => stream.upTo(({ content }) => content === 'last')));
  });
  expect(sent).toBeLessThan(2 * MB);
  for (const stream of streams) stream.close();
});
