import { systemClock } from '../clock';
import { firstReply, PATIENCE_MS, REPLY_TIMEOUT_MS } from './first-reply';

const OUTAGE = { refused: 'unavailable' };
let answerTry, outcome;

beforeEach(() => {
  jest.useFakeTimers();
  answerTry = [];
  outcome = firstReply(systemClock, () => new Promise((resolve) => answerTry.push(resolve)));
});
afterEach(() => jest.useRealTimers());

test('a late answer counts, a late report of an outage does not, and then nothing is left waiting', async () => {
  jest.advanceTimersByTime(2 * REPLY_TIMEOUT_MS);
  answerTry[1](OUTAGE);
  answerTry[0]({ changed: true });

  expect(await outcome).toEqual({ changed: true });
  expect(jest.getTimerCount()).toBe(0);
});

test("the newest try's report of an outage counts", async () => {
  jest.advanceTimersByTime(REPLY_TIMEOUT_MS);
  answerTry[1](OUTAGE);
  expect(await outcome).toEqual(OUTAGE);
});

test.each([
  [0, 'absent'],
  [REPLY_TIMEOUT_MS, 'late'],
])('a try that reaches no engine after %i ms means %s', async (ms, silence) => {
  jest.advanceTimersByTime(ms);
  answerTry.at(-1)('absent');
  expect(await outcome).toBe(silence);
});

test('it gives up after seven tries', async () => {
  jest.advanceTimersByTime(PATIENCE_MS);
  expect(await outcome).toBe('late');
  expect(answerTry).toHaveLength(7);
});
