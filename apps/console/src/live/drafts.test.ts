import { advanceDrafts, draftsBeyond, hasGaps } from './drafts';

const ofStep = { type: 'delta', execution_id: 'run', step_id: 'step', attempt: 1, kind: 'text' };
const delta = (offset, text, fields) => ({ ...ofStep, offset, text, ...fields });
const stepEnd = (text, calls) => ({
  type: 'changed',
  version: 5,
  step: { step_id: 'step', text, has_calls: calls.length > 0 },
});
const given = (...items) => items.reduce(advanceDrafts, []);
const texts = (drafts) => drafts.map(({ text }) => text);

test('marks pieces that were missed, until the step gives the whole', () => {
  const pieces = [delta(4, 'two'), delta(14, 'four')];
  expect(texts(given(...pieces))).toEqual([' … two … four']);
  expect([given(...pieces), given(delta(0, 'one '), pieces[0])].flat().map(hasGaps)).toEqual([true, false]);
  expect(texts(given(...pieces, stepEnd('one two three four', [])))).toEqual(['one two three four']);
});

test('a second attempt replaces the first', () => {
  expect(
    texts(given(delta(0, 'Hel'), delta(0, 'Good', { attempt: 2 }), delta(4, ' day', { attempt: 2 }))),
  ).toEqual(['Good day']);
});

test('keeps runs, and text and reasoning, apart', () => {
  const drafts = given(
    delta(0, 'Hm', { kind: 'reasoning' }),
    delta(0, 'A'),
    delta(0, 'B', { execution_id: 'other', step_id: 'its' }),
  );
  expect(drafts.map(({ reasoning, text }) => [reasoning, text])).toEqual([
    ['Hm', 'A'],
    ['', 'B'],
  ]);
});

test('a remark stays until the state has its step, and an output stays after that', () => {
  const remark = given(delta(0, 'Look'), stepEnd('Looking', [{}]));
  expect([4, 5].map((version) => texts(draftsBeyond(remark, version)))).toEqual([['Looking'], []]);
  expect(texts(draftsBeyond(given(delta(0, 'Do'), stepEnd('Done', [])), 5))).toEqual(['Done']);
});
