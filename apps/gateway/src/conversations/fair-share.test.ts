import { setImmediate } from 'node:timers/promises';
import { FairShare, NoPlaceError } from './fair-share';

/** Each piece of work is named by its holder's letter and a number, and runs until it is ended. */
function sharing(limits) {
  const share = new FairShare({ patienceMs: 60_000, ...limits });
  const running = new Map();
  const settled = () => setImmediate().then(() => [...running.keys()].join(' '));
  const ask = (...names) => {
    for (const name of names) void share.run(name[0], () => new Promise((end) => running.set(name, end)));
    return settled();
  };
  const end = (name) => {
    running.get(name)();
    running.delete(name);
    return settled();
  };
  return { share, ask, end };
}

test('a freed place goes to whoever holds the fewest, though others have waited longer', async () => {
  const { ask, end } = sharing({ places: 4, placesEach: 3 });
  expect(await ask('a1', 'a2', 'a3', 'a4')).toBe('a1 a2 a3');
  expect(await ask('b1', 'b2', 'c1')).toBe('a1 a2 a3 b1');
  expect(await end('a1')).toBe('a2 a3 b1 c1');
  expect(await end('c1')).toBe('a2 a3 b1 b2');
  expect(await end('b1')).toBe('a2 a3 b2 a4');
});

test('those who hold equally many take turns', async () => {
  const { ask, end } = sharing({ places: 1, placesEach: 1 });
  await ask('c1', 'a1', 'a2', 'b1', 'b2');
  expect([await end('c1'), await end('a1'), await end('b1'), await end('a2')]).toEqual([
    'a1',
    'b1',
    'a2',
    'b2',
  ]);
});

test('work that fails or waits too long leaves nothing behind', async () => {
  const { share, ask, end } = sharing({ places: 1, placesEach: 1, patienceMs: 5 });
  await expect(share.run('a', () => Promise.reject(new Error('broken')))).rejects.toThrow('broken');
  await ask('b1');
  await expect(share.run('a', () => Promise.resolve())).rejects.toThrow(NoPlaceError);
  await end('b1');
  expect([share.demandOf('a'), share.demandOf('b'), await ask('a1')]).toEqual([0, 0, 'a1']);
});
