import { whatBecameOf } from './decision-words';

const ASKED = '{"amount":500}';
const approval = { resolution: 'approved', userId: 'sam', wasAccepted: false };
const denial = { ...approval, resolution: 'denied' };
const closed = (resolution, fields) => ({ resolution, resolved_by: 'sam', ...fields });
const editedTo5 = closed('approved', { edited_parameters: '{"amount":5}' });

test.each([
  [approval, closed('approved')],
  [{ ...approval, arguments: { amount: 5 } }, editedTo5],
  [{ ...approval, always: true }, closed('approved_always')],
  [{ ...denial, reason: ' No ' }, closed('denied', { reason: 'No' })],
])('%j won as %j', (attempt, decision) => {
  expect(whatBecameOf(attempt, decision, ASKED)).toBeUndefined();
});

test.each([
  [approval, closed('denied'), /^Your approval .* did not count\.$/],
  [approval, closed('expired'), /^Your approval .* did not count\.$/],
  [denial, closed('approved_always'), /^Your denial .* did not count\.$/],
  [denial, closed('cancelled'), /^Your denial .* did not count\.$/],
  [approval, editedTo5, /other arguments/],
  [{ ...approval, arguments: { amount: 5 } }, closed('approved'), /other arguments/],
  [{ ...approval, always: true }, closed('approved'), /“Always allow” .* not recorded/],
  [approval, closed('approved', { resolved_by: 'kim' }), /just before yours\.$/],
  [{ ...denial, reason: 'Mine' }, closed('denied', { reason: 'Theirs' }), /Your reason was not recorded/],
])('%j lost to %j', (attempt, decision, words) => {
  expect(whatBecameOf(attempt, decision, ASKED)).toMatch(words);
});
