import { DeltaOrder } from './delta-order';

const delta = (text, fields = {}) => ({
  step_id: 's1',
  after_version: 3,
  attempt: 1,
  kind: 'text',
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
  expect([order.admit(delta('a')), order.admit(delta('b'))]).toEqual([undefined, undefined]);
  expect([order.afterEvent(event(2)), order.afterEvent(event(3))]).toEqual([[], [delta('a'), delta('b')]]);
});

test('a delta is dropped after its step, its turn, or a later attempt', () => {
  expect(orderAfter(event(4, 'StepCompleted', { step_id: 's1' })).admit(delta('a'))).toBeUndefined();
  expect(orderAfter(event(4, 'StepCompleted', { step_id: 's0' })).admit(delta('a'))).toEqual(delta('a'));
  expect(orderAfter(event(4, 'ThreadStopped')).admit(delta('a'))).toBeUndefined();
  const order = orderAfter(event(4));
  expect([2, 1].map((attempt) => order.admit(delta('a', { attempt })))).toEqual([
    delta('a', { attempt: 2 }),
    undefined,
  ]);
});

describe('a stream that joins late', () => {
  const live = (offset, text) => delta(text, { offset, can_catch_up: true });
  const answer = (offset, text) => ({ ...live(offset, text), is_catch_up: true });
  function given(...arrivals) {
    const ask = jest.fn();
    const order = new DeltaOrder(ask);
    order.afterEvent(event(3));
    const passed = arrivals.flatMap((arrival) => order.admit(arrival) ?? []);
    return { pieces: passed.map(({ offset, text }) => [offset, text]), asks: ask.mock.calls.length };
  }

  test('asks once, and gets each character once and in order', () => {
    expect(given(live(2, 'c'), live(3, 'd'), answer(0, 'abcd'), live(4, 'e'))).toEqual({
      pieces: [
        [0, 'abcd'],
        [4, 'e'],
      ],
      asks: 1,
    });
  });

  test('takes from an answer only what it lacks', () => {
    const { pieces } = given(live(0, 'abc'), answer(0, 'ab'), answer(2, 'cd'), answer(0, 'abcd'));
    expect(pieces).toEqual([
      [0, 'abc'],
      [3, 'd'],
    ]);
  });

  test('gets text that nobody can repeat, such as a recorded loop’s, from where it came in', () => {
    expect(given(delta('c', { offset: 2 }))).toEqual({ pieces: [[2, 'c']], asks: 0 });
  });
});
