import { OneAtATime } from './one-at-a-time';

test('work runs in the order asked and never overlaps, also after a failure', async () => {
  const turn = new OneAtATime();
  const seen = [];
  const work = (name, isFailing) => async () => {
    seen.push(`${name} begins`);
    await new Promise(setImmediate);
    seen.push(`${name} ends`);
    if (isFailing) throw new Error(name);
  };
  const afterFailure = turn.run(work('a', true)).catch(() => turn.run(work('c')));
  await Promise.all([afterFailure, turn.run(work('b'))]);
  await turn.run(work('d'));
  expect(seen).toEqual([...'abcd'].flatMap((name) => [`${name} begins`, `${name} ends`]));
});
