import { Inbox, reported } from './inbox';
import { ProgressOrder } from './progress-order';

const report = (after_version, value, call_id = 'c1') => ({ turn_id: 't', call_id, after_version, value });

/** Takes events, by their types, and reports, and gives the values that pass. */
async function passed(...arrivals) {
  const [order, values] = [new ProgressOrder(undefined), []];
  let version = 0;
  for (const arrival of ['ThreadStarted', ...arrivals]) {
    const isEvent = typeof arrival === 'string';
    if (isEvent) version++;
    const due = isEvent ? order.afterEvent({ type: arrival, version, data: { call_id: 'c1' } }) : [arrival];
    for (const one of due) values.push((await order.admit(one, { event: { version } }))?.value);
  }
  return values.filter(Boolean);
}

test("a report that overtook its call's start waits for it, and only the latest", async () => {
  expect(await passed(report(2, 'a'), report(2, 'b'))).toEqual([]);
  expect(await passed(report(2, 'a'), report(2, 'b'), 'ActionStarted')).toEqual(['b']);
});

test.each(['ActionExecuted', 'ActionFailed', 'ThreadStopped', 'ConversationErased'])(
  'none passes after %s',
  async (end) => expect(await passed('ActionStarted', report(2, 'a'), end, report(2, 'b'))).toEqual(['a']),
);

test("of two engines' answers, the later report wins", async () => {
  expect(await passed('ActionStarted', 'ActionStarted', report(3, 'new'), report(2, 'old'))).toEqual(['new']);
});

test("a reader that has stalled keeps each call's latest report, and is not dropped", async () => {
  const inbox = new Inbox(new AbortController(), { hold() {}, release() {} });
  for (let count = 0; count < 1000; count++) inbox.push(reported(report(2, 'x'.repeat(30_000))));
  const latest = [report(3, 'last'), report(2, 'other', 'c2')];
  for (const one of [...latest, report(2, 'outdated')]) inbox.push(reported(one));
  const reader = inbox[Symbol.asyncIterator]();
  expect([(await reader.next()).value?.report, (await reader.next()).value?.report]).toEqual(latest);
});
