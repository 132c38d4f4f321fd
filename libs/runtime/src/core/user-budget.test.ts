import { reachedUserBudget, withCharge } from './user-budget';

const at = (time) => Date.parse(time);
const spent = (...charges) =>
  charges.reduce((before, [time, usd, id = time]) => withCharge(before, { id, usd }, at(time)), undefined);

test.each([
  ['day', '2026-12-31T23:59:59Z', '2027-01-01'],
  ['day', '2028-02-28T00:00:00Z', '2028-02-29'],
  ['month', '2027-01-31T12:00:00Z', '2027-02-01'],
  ['month', '2026-12-01T00:00:00Z', '2027-01-01'],
])('a budget per %s that is reached at %s holds until %s', (per, time, renewal) => {
  const spending = spent([time, '0.1', 'a'], [time, '0.7', 'b']);
  const reachedAt = (now) => reachedUserBudget(spending, { usd: 0.8, per }, now);
  expect(reachedAt(at(renewal) - 1)?.public_error).toContain(renewal);
  expect(reachedAt(at(renewal))).toBeUndefined();
  expect(reachedUserBudget(spending, { usd: 0.81, per }, at(time))).toBeUndefined();
});

test('a month adds its days up', () => {
  expect(spent(['2027-01-31', '5'], ['2027-02-01', '1'], ['2027-02-02', '2'])).toMatchObject({
    day: '2',
    month: '3',
  });
});

test('a charge is added once, and a slow clock does not take the sums back', () => {
  expect(spent(['2027-02-01', '1', 'a'], ['2027-02-01', '1', 'a'], ['2027-01-31', '2'])).toMatchObject({
    date: '2027-02-01',
    day: '3',
    month: '3',
  });
});
