import { toMicros, toRowTime } from './time';

test('times keep their microseconds, in any order and on both sides of a second', () => {
  const times = [
    '2026-03-01T10:00:00.999999Z',
    '2026-03-01T10:00:01.000000Z',
    '2026-03-01T10:00:01.000001Z',
    '2026-03-01T10:00:00.040500Z',
    '1969-12-31T23:59:59.250001Z',
    '1970-01-01T00:00:00.000000Z',
  ];
  expect(times.map((time) => toRowTime(toMicros(time)))).toEqual(times);
});
