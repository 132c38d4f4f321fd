import { Subject } from 'rxjs';
import { firstReply, PATIENCE_MS, REPLY_TIMEOUT_MS } from './first-reply';

const OUTAGE = { refused: 'unavailable' };
let tries, outcome;

beforeEach(() => {
  jest.useFakeTimers();
  tries = [];
  outcome = firstReply((thisTry) => (tries[thisTry - 1] = new Subject()));
});
afterEach(() => jest.useRealTimers());

test('a late answer counts, a late report of an outage does not, and then nothing is left waiting', async () => {
  jest.advanceTimersByTime(2 * REPLY_TIMEOUT_MS);
  tries[1].next(OUTAGE);
  tries[0].next({ changed: true });

  expect(await outcome).toEqual({ reply: { changed: true } });
  expect(tries.map(({ observed }) => observed)).toEqual([false, false, false]);
  expect(jest.getTimerCount()).toBe(0);
});

test("the newest try's report of an outage counts", async () => {
  jest.advanceTimersByTime(REPLY_TIMEOUT_MS);
  tries[1].next(OUTAGE);
  expect(await outcome).toEqual({ reply: OUTAGE });
});

test.each([
  [0, 'unheard'],
  [REPLY_TIMEOUT_MS, 'silence'],
])('a try that reaches no engine after %i ms means %s', async (ms, failure) => {
  jest.advanceTimersByTime(ms);
  tries.at(-1).error(new Error('no responders'));
  expect(await outcome).toEqual({ failure });
});

test('it gives up after seven tries', async () => {
  jest.advanceTimersByTime(PATIENCE_MS);
  expect(await outcome).toEqual({ failure: 'silence' });
  expect(tries).toHaveLength(7);
});
