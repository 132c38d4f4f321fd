import { randomUUID } from 'node:crypto';
import { START } from '@threadlog/event-log';
import { Storage } from '../../../../test/support/storage';
import { Journal } from './journal';
import { LimitWaiter } from './limit-waiter';

let storage, log, conversationId;
beforeAll(async () => ({ log } = storage = await Storage.create()));
afterAll(() => storage.destroy());
afterEach(() => jest.restoreAllMocks());
beforeEach(async () => {
  conversationId = randomUUID();
  const draft = { type: 'ConversationStarted', data: { thread_type: 'thread' } };
  await log.append({ conversationId, after: START, userId: 'ada', source: 'cli', draft });
});

async function loaded() {
  const journal = new Journal(log, new LimitWaiter(console), conversationId);
  await journal.refresh();
  return journal;
}

const message = (content) => ({ type: 'MessageReceived', turnid: randomUUID(), data: { content } });
const queued = ({ queue }) => [...queue.values()].map(({ content }) => content);

test('an event is not in the state until NATS has acknowledged it', async () => {
  const journal = await loaded();
  const { requests } = log.broker;
  const ask = requests.ask.bind(requests);
  let meanwhile;
  jest.spyOn(requests, 'ask').mockImplementationOnce(async (...args) => {
    const answer = await ask(...args);
    meanwhile = queued(journal.state);
    return answer;
  });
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
