import { Cancellation, withSignalOf } from './cancellation';

test.each(['before', 'after'])('a signal that is asked for %s the abort has the first reason', (when) => {
  const cancellation = new Cancellation();
  const early = when === 'before' ? cancellation.signal : undefined;
  const heard = [];
  cancellation.onAbort((reason) => heard.push(reason));
  cancellation.abort('first');
  cancellation.abort('second');
  cancellation.onAbort((reason) => heard.push(reason));
  expect(early ?? cancellation.signal).toMatchObject({ aborted: true, reason: 'first' });
  expect(heard).toEqual(['first', 'first']);
});

test("a context's signal is copied and replaced like a plain field", () => {
  const cancellation = new Cancellation();
  const [context, other] = [1, 2].map((id) => withSignalOf(cancellation, { id }));
  const copy = { ...context };
  const replacement = new AbortController().signal;
  context.signal = replacement;
  cancellation.abort('stop');
  expect(Reflect.ownKeys(copy)).toEqual(['id', 'signal']);
  expect(context.signal).toBe(replacement);
  expect([copy.signal.reason, other.signal.reason]).toEqual(['stop', 'stop']);
});
