import fc from 'fast-check';
import { FIRST_AT_ONCE, Pacer, SILENCE_MS, TICK_MS } from './pacer';

const ON_A_TICK = 1000 * TICK_MS;
beforeEach(() => jest.useFakeTimers({ now: ON_A_TICK }));
afterEach(() => jest.useRealTimers());

/** One that has handed on its first pieces, so that the next is held. */
function underWay() {
  const batches = [];
  const pacer = new Pacer((pieces) => batches.push({ pieces, at: Date.now() - ON_A_TICK }));
  for (let piece = 0; piece < FIRST_AT_ONCE; piece++) pacer.add(piece);
  expect(batches.splice(0)).toHaveLength(FIRST_AT_ONCE);
  return { pacer, batches };
}

test('streams that began at different moments share a tick', () => {
  const early = underWay();
  early.pacer.add('a');
  jest.advanceTimersByTime(31);
  const late = underWay();
  early.pacer.add('b');
  late.pacer.add('c');
  jest.runAllTimers();

  expect(early.batches).toEqual([{ pieces: ['a', 'b'], at: TICK_MS }]);
  expect(late.batches).toEqual([{ pieces: ['c'], at: TICK_MS }]);
});

test('a piece after a silence goes at once', () => {
  const { pacer, batches } = underWay();
  jest.advanceTimersByTime(SILENCE_MS + 7);
  pacer.add('a');
  expect(batches).toEqual([{ pieces: ['a'], at: SILENCE_MS + 7 }]);
});

test('the end of a stream waits for what is held, and for nothing else', async () => {
  const { pacer, batches } = underWay();
  await pacer.handedOn();

  pacer.add('a');
  const atEnd = pacer.handedOn().then(() => [...batches]);
  await jest.runAllTimersAsync();
  expect(await atEnd).toEqual([{ pieces: ['a'], at: TICK_MS }]);
});

test('what is discarded is never handed on, and leaves no timer', () => {
  const { pacer, batches } = underWay();
  pacer.add('a');
  pacer.discard();
  pacer.flush();
  expect([batches, jest.getTimerCount()]).toEqual([[], 0]);
});

test('whatever the pauses, each piece is handed on once, in order, within a tick', () => {
  const pause = fc.oneof(fc.nat(TICK_MS), fc.nat(2 * SILENCE_MS));
  const property = fc.property(fc.array(pause, { size: 'medium' }), (pauses) => {
    const handedOn = [];
    const pacer = new Pacer((pieces) => {
      for (const { index, at } of pieces) handedOn.push({ index, isLate: Date.now() - at > TICK_MS });
    });
    for (const [index, ms] of pauses.entries()) {
      jest.advanceTimersByTime(ms);
      pacer.add({ index, at: Date.now() });
    }
    jest.runAllTimers();
    expect(handedOn).toEqual(pauses.map((_, index) => ({ index, isLate: false })));
  });
  fc.assert(property, { seed: 34 });
});
