import { omit } from 'es-toolkit/object';
import { ROOT, runCli } from '../support/cli';

// In a process of its own, since Jest's sandbox would make it several times as slow.
const simulate = (...args) => runCli(args, { script: `${ROOT}/test/sim/main.mjs` });
const figuresIn = (stdout) =>
  Object.fromEntries(
    [...stdout.matchAll(/^ *(\D+?) +(\d+)$/gm)].map(([, name, count]) => [name, Number(count)]),
  );

test('a short run meets every kind of fault and turn, breaks no invariant, and repeats exactly', async () => {
  const [first, again] = await Promise.all([1, 2].map(() => simulate('--seed', '2', '--turns', '1')));
  const figures = omit(figuresIn(first.stdout), [
    'threads that were given up',
    'threads whose agent was gone',
    'commands that a stale read refused',
  ]);

  expect(first).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Seed 2 gives the log [0-9a-f]{16}/),
  });
  expect(again.stdout).toBe(first.stdout);
  expect(figures.turns).toBeGreaterThanOrEqual(1000);
  expect(Object.keys(figures).filter((name) => figures[name] === 0)).toEqual([]);
  expect(Object.keys(figures)).toEqual(
    expect.arrayContaining([
      'crashes',
      'freezes',
      'stale reads',
      'takeovers',
      'sleeps',
      'steers that joined',
    ]),
  );
}, 180_000);
