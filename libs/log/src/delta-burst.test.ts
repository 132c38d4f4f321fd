import fc from 'fast-check';
import { addToBurst } from './delta-burst';

const piece = fc.record({
  step_id: fc.constantFrom('a', 'a', 'a', 'b'),
  kind: fc.constantFrom('text', 'text', 'text', 'reasoning'),
  attempt: fc.constantFrom(1, 1, 1, 2),
  text: fc.constantFrom('w ', 'é', 'x'.repeat(3000)),
});
const keyOf = ({ step_id, kind, attempt }) => `${step_id} ${kind} ${attempt}`;

test('a joined burst has each text whole and at its offsets, in messages of bounded size', () => {
  const property = fc.property(fc.array(piece, { maxLength: 60, size: 'max' }), (pieces) => {
    const [written, read, unsent] = [{}, {}, []];
    for (const one of pieces) {
      const before = written[keyOf(one)] ?? '';
      addToBurst(unsent, { ...one, offset: before.length });
      written[keyOf(one)] = before + one.text;
    }
    for (const delta of unsent) {
      const before = read[keyOf(delta)] ?? '';
      expect([delta.offset, delta.text.length <= 8192]).toEqual([before.length, true]);
      read[keyOf(delta)] = before + delta.text;
    }
    expect(read).toEqual(written);
  });
  fc.assert(property, { seed: 19 });
});

test('500 pieces at once are one message', () => {
  const unsent = [];
  for (let offset = 0; offset < 500; offset++)
    addToBurst(unsent, { step_id: 'a', kind: 'text', attempt: 1, offset, text: 'x' });
  expect(unsent.map(({ text }) => text.length)).toEqual([500]);
});
