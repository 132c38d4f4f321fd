import { systemClock } from './clock';

test('a time that has passed rings, and Node is given no negative delay to warn of', async () => {
  const setTimer = jest.spyOn(globalThis, 'setTimeout');

  await new Promise((resolve) => systemClock.after(-104, resolve));

  expect(setTimer.mock.calls.map(([, ms]) => ms)).toEqual([0]);
  setTimer.mockRestore();
});
