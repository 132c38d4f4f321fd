import { parseDuration } from './duration';

const DAY = 86_400_000;

test.each([
  ['90d', 90 * DAY],
  [' 90 Days ', 90 * DAY],
  ['1.5h', 5_400_000],
  ['2w', 14 * DAY],
  ['30min', 1_800_000],
  ['1 second', 1000],
  ['0d', 0],
])('%j is %d ms', (text, ms) => expect(parseDuration(text)).toBe(ms));

test.each(['90', '3m', '3M', '3mo', '1y', '-1d', 'd', '', '1d12h', '1,000d', '1.000d', '1e3d'])(
  '%j is not guessed at',
  (text) => expect(parseDuration(text)).toBeUndefined(),
);
