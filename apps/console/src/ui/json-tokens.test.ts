import fc from 'fast-check';
import { indentJson, jsonTokens } from './json-tokens';

test('indents as JSON.stringify does', () => {
  fc.assert(
    fc.property(fc.jsonValue({ maxDepth: 5, stringUnit: 'binary' }), (value) => {
      expect(indentJson(JSON.stringify(value))).toBe(JSON.stringify(value, null, 2));
    }),
    { seed: 7 },
  );
});

test('keeps long numbers and repeated keys', () => {
  expect(indentJson('{"id":12345678901234567890,"id":1.10}')).toBe(
    '{\n  "id": 12345678901234567890,\n  "id": 1.10\n}',
  );
});

test.each(['', 'done', '{"path": "a.t'])('leaves %j, which is not JSON, as it is', (text) => {
  expect(jsonTokens(text)).toBeUndefined();
  expect(indentJson(text)).toBe(text);
});
