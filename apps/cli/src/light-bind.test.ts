import { AsyncLocalStorage, AsyncResource } from 'node:async_hooks';
import { useLightBind } from './light-bind';

const nodesOwn = Object.getOwnPropertyDescriptor(AsyncResource.prototype, 'bind');
afterEach(() => Object.defineProperty(AsyncResource.prototype, 'bind', nodesOwn));

test.each([
  ["Node's own", () => {}],
  ['the light', useLightBind],
])('%s bind keeps the context, the receiver, the arguments and the length', (_which, choose) => {
  choose();
  const storage = new AsyncLocalStorage();
  function report(first, second) {
    return [storage.getStore(), this, first, second];
  }
  const [free, fixed] = storage.run('bound', () => [
    new AsyncResource('test').bind(report),
    AsyncResource.bind(report, 'test', 'given'),
  ]);
  storage.run('called', () => {
    expect(free.call('caller', 1, 2)).toEqual(['bound', 'caller', 1, 2]);
    expect(fixed.call('caller', 1, 2)).toEqual(['bound', 'given', 1, 2]);
  });
  expect(free).toHaveLength(2);
});

test('a bound function has its resource as a plain field', () => {
  useLightBind();
  const resource = new AsyncResource('test');
  const bound = resource.bind(() => {});
  expect(Object.getOwnPropertyDescriptor(bound, 'asyncResource').value).toBe(resource);
});
