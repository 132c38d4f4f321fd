import { Sleeper } from './sleeper';

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

test('a wait after one that ended early is due at its own time', async () => {
  const sleeper = new Sleeper();
  const began = performance.now();
  for (const ms of [100, 100, 300]) {
    const wait = sleeper.sleepUntil(began + ms);
    sleeper.wake();
    expect(await wait).toBe(false);
  }
  const ended = jest.fn();
  void sleeper.sleepUntil(began + 300).then(ended);

  await jest.advanceTimersByTimeAsync(299);
  expect(ended).not.toHaveBeenCalled();
  await jest.advanceTimersByTimeAsync(1);
  expect(ended).toHaveBeenCalledWith(true);
});

test('a time that passed while nothing waited ends the next wait for it, and no other', async () => {
  const sleeper = new Sleeper();
  const at = performance.now() + 100;
  void sleeper.sleepUntil(at);
  sleeper.wake();
  await jest.advanceTimersByTimeAsync(200);

  const overdue = sleeper.sleepUntil(at);
  await jest.advanceTimersByTimeAsync(1);
  expect(await overdue).toBe(true);
  void sleeper.sleepUntil(at + 1000);
  sleeper.stop();
  expect(jest.getTimerCount()).toBe(0);
});
