import { textToAppend } from './changes';
import { completeDraft, writeDraft } from './drafts';

const delta = (text, fields) => ({ step_id: 's1', kind: 'text', attempt: 1, offset: 0, text, ...fields });

function appended(deltas, whole, joinsMidway) {
  let draft;
  const pieces = deltas.map((piece) => {
    const written = writeDraft(draft, piece, joinsMidway);
    draft = written.draft;
    return written.fresh;
  });
  return pieces.join('') + textToAppend(completeDraft(draft, 'text', whole));
}

test.each([
  ['a lost delta', [delta('One '), delta('three', { offset: 8 })], 'One two three', 'One two three'],
  ['a late start', [delta('two', { offset: 4 })], 'One two', 'One two'],
  [
    'a repeat from the start',
    [delta('One '), delta('One two '), delta('three', { offset: 8 })],
    'One two three',
    'One two three',
  ],
  ['a second attempt', [delta('One '), delta('One ', { attempt: 2 })], 'One two', 'One two'],
  [
    'one that differs',
    [delta('One '), delta('two', { attempt: 2, offset: 4 })],
    'Uno two',
    'One \n\nUno two',
  ],
])('appended text is whole after %s', (_name, deltas, whole, expected) => {
  expect(appended(deltas, whole)).toBe(expected);
});

test('a view that joins in mid-step goes on from there', () => {
  expect(appended([delta('two ', { offset: 4 })], 'One two three', true)).toBe('two three');
});
