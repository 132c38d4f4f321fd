import { Cancellation } from './cancellation';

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
