import { Backlog } from './backlog';

function given(count) {
  const streams = Array.from({ length: count }, () => new AbortController());
  const dropped = () => streams.map(({ signal }) => signal.aborted);
  return { backlog: new Backlog(100, () => {}), streams, dropped };
}

test('a thing that several streams keep counts once, until the last has passed it on', () => {
  const { backlog, streams, dropped } = given(3);
  const event = {};
  for (const stream of streams) backlog.hold(stream, event, 100);
  backlog.release(streams[0], event);
  backlog.release(streams[0], event);
  expect(dropped()).toEqual([false, false, false]);
  backlog.hold(streams[0], {}, 1);
  expect(dropped()).toEqual([false, true, true]);
});

test('the stream that has been stalled longest goes first, and not the one that keeps most', () => {
  const { backlog, streams, dropped } = given(3);
  const taken = {};
  backlog.hold(streams[0], taken, 10);
  backlog.hold(streams[0], {}, 60);
  backlog.hold(streams[1], {}, 20);
  backlog.release(streams[0], taken);
  backlog.hold(streams[2], {}, 30);
  expect(dropped()).toEqual([false, true, false]);
});

test('a stream by itself may keep a thing that is larger than the limit', () => {
  const { backlog, streams, dropped } = given(1);
  backlog.hold(streams[0], {}, 101);
  expect(dropped()).toEqual([false]);
});
