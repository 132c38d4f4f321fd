import { randomUUID } from 'node:crypto';
import { MemoryServer, START, systemClock } from '@threadlog/log';
import { Journal } from './journal';
import { LimitWaiter } from './limit-waiter';

const metrics = { appended() {}, conflicted() {} };
let server, conversationId, onAppend;
beforeEach(async () => {
  [conversationId, onAppend] = [randomUUID(), undefined];
  server = new MemoryServer({ onAppend: () => onAppend?.() });
  const draft = { type: 'ConversationStarted', data: { thread_type: 'thread' } };
  await server.connect().log.append({ conversationId, after: START, userId: 'ada', source: 'cli', draft });
});

async function loaded(clock = systemClock) {
  const ports = { ...server.connect(), engineId: randomUUID(), clock, metrics, logger: console };
  const journal = new Journal(ports, new LimitWaiter(ports), conversationId);
  await journal.refresh();
  return journal;
}

const message = (content) => ({ type: 'MessageReceived', turnid: randomUUID(), data: { content } });
const queued = ({ queue }) => [...queue.values()].map(({ content }) => content);

test('an event is not in the state until the log has acknowledged it', async () => {
  const journal = await loaded();
  let meanwhile;
  onAppend = () => (meanwhile = queued(journal.state));
  await journal.commit(() => message('Hello.'));

  expect([meanwhile, queued(journal.state)]).toEqual([[], ['Hello.']]);
});

test('an event that loses its place leaves no trace, and the state is that of the log', async () => {
  const [journal, rival] = await Promise.all([loaded(), loaded()]);
  await rival.commit(() => message('First.'));
  const drafts = [message('Refused.'), message('Second.')];
  await journal.commit(() => drafts.shift());

  expect(queued(journal.state)).toEqual(['First.', 'Second.']);
  expect(journal.state).toEqual((await loaded()).state);
});

test('an engine that freezes after a stale answer does not take it for a loss', async () => {
  let pauses = 0;
  const clock = {
    ...systemClock,
    elapsed: () => pauses * 60_000,
    after(ms, ring) {
      if (++pauses === 2) server.events.readableUpTo = undefined;
      return systemClock.after(0, ring);
    },
  };
  const journal = await loaded(clock);
  const { cursor } = journal.position;
  await journal.commit(() => message('Hello.'));
  server.events.readableUpTo = cursor;
  await journal.refresh();

  expect(queued(journal.state)).toEqual(['Hello.']);
});
