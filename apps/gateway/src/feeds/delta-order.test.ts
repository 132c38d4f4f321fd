import { DeltaOrder } from './delta-order';

const delta = (text, fields = {}) => ({
  step_id: 's1',
  after_version: 3,
  attempt: 1,
  offset: 0,
  text,
  ...fields,
});
const event = (version, type = 'ThreadStarted', data = {}) => ({ version, type, data });

function orderAfter(...events) {
  const order = new DeltaOrder();
  for (const past of events) order.afterEvent(past);
  return order;
}

test('a delta that overtook its events waits for the last of them', () => {
  const order = orderAfter(event(1));
  expect([order.admits(delta('a')), order.admits(delta('b'))]).toEqual([false, false]);
  expect([order.afterEvent(event(2)), order.afterEvent(event(3))]).toEqual([[], [delta('a'), delta('b')]]);
});

test('a delta is dropped after its step, its turn, or a later attempt', () => {
  expect(orderAfter(event(4, 'StepCompleted', { step_id: 's1' })).admits(delta('a'))).toBe(false);
  expect(orderAfter(event(4, 'StepCompleted', { step_id: 's0' })).admits(delta('a'))).toBe(true);
  expect(orderAfter(event(4, 'ThreadStopped')).admits(delta('a'))).toBe(false);
  const order = orderAfter(event(4));
  expect([2, 1].map((attempt) => order.admits(delta('a', { attempt })))).toEqual([true, false]);
});
