import fc from 'fast-check';
import { cut, enginePreview } from '.';

const a = (count: number) => 'a'.repeat(count);

test.each([
  ['500 bytes are unchanged', a(500), a(500)],
  ['501 bytes lose one', a(501), `${a(500)}...`],
  ['a straddling character is kept', `${a(499)}😀b`, `${a(499)}😀...`],
  ['dots follow even when nothing was dropped', `${a(499)}é`, `${a(499)}é...`],
  ['bytes count, not characters', 'é'.repeat(251), `${'é'.repeat(250)}...`],
  ['a huge text is cut like any other', a(50_000_000), `${a(500)}...`],
])('engine rule: %s', (_rule, text, preview) => {
  expect(enginePreview(text)).toBe(preview);
});

test.each([
  ['text that fits is unchanged', 'abé', 4, 'abé'],
  ['a straddling character is dropped', 'ab😀', 5, 'ab...'],
  ['a wrapper is closed again', '<tool_output>abcdef', 15, '<tool_output>ab...\n</tool_output>'],
])('cut: %s', (_rule, text, bytes, expected) => {
  expect(cut(text, bytes)).toBe(expected);
});

test('both rules keep whole characters, within three bytes of the limit on their own side', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'binary', minLength: 501, maxLength: 600 }), (text) => {
      const up = enginePreview(text).slice(0, -3);
      const down = cut(text, 500).slice(0, -3);
      expect([up, down].every((kept) => text.startsWith(kept) && kept.isWellFormed())).toBe(true);
      expect([500, 501, 502, 503]).toContain(Buffer.byteLength(up));
      expect([497, 498, 499, 500]).toContain(Buffer.byteLength(down));
    }),
  );
});
