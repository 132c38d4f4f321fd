const DAY_MS = 86_400_000;

/** There is no `m`, which may mean minutes or months. With erasure, a wrong guess cannot be undone. */
const UNITS: [names: RegExp, ms: number][] = [
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(mins?|minutes?)$/, 60_000],
  [/^(h|hours?)$/, 3_600_000],
  [/^(d|days?)$/, DAY_MS],
  [/^(w|weeks?)$/, 7 * DAY_MS],
];

export const DURATION_RULE = 'a number and a unit, such as 90d. The units are s, min, h, d and w';

/** In milliseconds, or undefined if the text does not follow DURATION_RULE. */
export function parseDuration(text: string): number | undefined {
  const [, amount, name = ''] = /^(\d{1,9}(?:\.\d{1,2})?)\s*([a-z]+)$/.exec(text.trim().toLowerCase()) ?? [];
  const unit = UNITS.find(([names]) => names.test(name));
  return unit && Number(amount) * unit[1];
}

/** For a length of time that a program gives in milliseconds or as an age. `taker` is the function that was given it. */
export function millisecondsOf(given: unknown, taker: string): number {
  const ms = typeof given === 'string' ? parseDuration(given) : given;
  if (typeof ms === 'number' && Number.isFinite(ms)) return Math.ceil(ms);
  throw new TypeError(`${taker} takes milliseconds, or ${DURATION_RULE}.`);
}
