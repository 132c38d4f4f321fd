import { TurnView } from './turn-view';

const delta = (text, offset, attempt = 1) => ({
  delta: { execution_id: 'own', kind: 'text', text, offset, attempt },
});
const step = (text) => ({
  event: { type: 'StepCompleted', data: { execution_id: 'own', text, reasoning: [], calls: [] } },
});

function shown(...items) {
  const view = new TurnView('conversation');
  view.next({ event: { type: 'ThreadStarted', data: { execution_id: 'own' } } });
  return items.flatMap((item) => view.pieces(item)).map(({ text }) => text);
}

test('a character that is split between deltas is shown whole', () => {
  expect(shown(delta('a\ud83d', 0), delta('\ude00b', 2), step('a😀b'))).toEqual(['a', '😀b']);
});

test('after a missed delta, the rest comes with the step', () => {
  expect(shown(delta('one ', 0), delta('three', 8), step('one two three'))).toEqual(['one ', 'two three']);
});

test('a second attempt that says something else is marked', () => {
  expect(shown(delta('Yes', 0), delta('No', 0, 2), step('No'))).toEqual([
    'Yes',
    '[The model started again.]',
    'No',
  ]);
});
