import { shownProgress } from './progress-words';

test.each([
  [{ done: 1, of: 4 }, '1 of 4', 0.25],
  [{ progress: 1500, total: 3000, message: 'Copying' }, '1,500 of 3,000 · Copying', 0.5],
  [{ progress: 7 }, '7', undefined],
  [{ done: 5, of: 4 }, '5 of 4', 1],
  [{ done: 0, of: 0 }, '0', undefined],
  [{ message: 'Warming up' }, 'Warming up', undefined],
  [{ done: true, rows: 3 }, '{"done":true,"rows":3}', undefined],
  ['Half way', 'Half way', undefined],
  [[1, 2], '[1,2]', undefined],
])('%j reads as %j', (value, text, share) => expect(shownProgress(value)).toEqual({ text, share }));
