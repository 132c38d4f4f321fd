import { joinNewest } from './turns';

/** A capital letter is a turn that has not ended. */
const turns = (letters) =>
  [...letters].map((letter) => ({ id: letter.toLowerCase(), state: letter < 'a' ? 'running' : 'completed' }));

test.each([
  ['abC', 'cD', 'abcD'],
  ['abc', 'bc', 'abc'],
  ['cD', 'abcd', 'cd'],
])('%s and the newest %s make %s', (held, newest, joined) => {
  expect(joinNewest(turns(held), turns(newest))).toEqual(turns(joined));
});

test.each([
  ['ab', 'de'],
  ['aBC', 'cd'],
])('%s cannot be joined to %s', (held, newest) => {
  expect(joinNewest(turns(held), turns(newest))).toBeUndefined();
});
