import fc from 'fast-check';
import { waterfall } from './waterfall';

const HOUR = 3_600_000;

test('a long wait between calls takes little of the width', () => {
  const bars = waterfall([{ start: 0, end: 500 }, undefined, { start: HOUR, end: HOUR + 500 }]);
  expect(bars).toEqual([
    { left: 0, width: 500 / 1040, overlaps: 0 },
    undefined,
    { left: 540 / 1040, width: 500 / 1040, overlaps: 0 },
  ]);
});

test('bars stay inside the track, and overlap exactly when their calls did', () => {
  const span = fc
    .tuple(fc.nat(300), fc.integer({ min: 1, max: 60 }))
    .map(([start, length]) => ({ start, end: start + length }));
  const ROUNDING = 1e-9;
  fc.assert(
    fc.property(fc.array(span), (spans) => {
      const bars = waterfall(spans);
      for (const bar of bars) {
        expect(bar.left).toBeGreaterThanOrEqual(0);
        expect(bar.left + bar.width).toBeLessThan(1 + ROUNDING);
        const crossing = bars.filter(
          (other) =>
            other !== bar &&
            Math.min(bar.left + bar.width, other.left + other.width) - Math.max(bar.left, other.left) >
              ROUNDING,
        );
        expect(crossing).toHaveLength(bar.overlaps);
      }
    }),
    { seed: 7 },
  );
});
