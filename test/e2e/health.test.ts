import { clientOf } from '../support/sse';
import { useStack } from '../support/stack';
import { until } from '../support/until';

const stack = useStack();

const WELL = { log: 'up', engines: 'up', database: 'up', history: 'current' };
const becomes = (expected) =>
  until(async () => {
    expect(await stack.ok('GET', '/api/health', undefined, { token: null })).toEqual(expected);
    return true;
  });

test.each([
  ['engine', { engines: 'down' }],
  ['projector', { history: 'behind' }],
])('anyone is told that the %s is gone, and that it is back', async (service, report) => {
  await becomes(WELL);
  await stack[service].stop();
  await becomes({ ...WELL, ...report });
  await stack.run(service);
  await becomes(WELL);
});

test('the status counts the engines that answer', async () => {
  const counts = (engines) => until(async () => (await clientOf(stack).status()).engines === engines);
  const second = await stack.run('engine');
  await counts(2);
  await second.stop();
  await counts(1);
  expect(await clientOf(stack).health()).toEqual(WELL);
});
