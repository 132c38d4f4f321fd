import { AsyncResource } from 'node:async_hooks';

/**
 * Fastify binds a function for each request that has a body. Node gives every bound function a deprecated accessor,
 * `asyncResource`, which V8 puts in the old heap, where it keeps the whole request until a full collection. That is
 * about a quarter of a gateway's CPU. This makes it a plain field.
 */
export function useLightBind(): void {
  AsyncResource.prototype.bind = lightBind as AsyncResource['bind'];
}

function lightBind(this: AsyncResource, work: (...args: unknown[]) => unknown, thisArg?: unknown) {
  const runInScope = this.runInAsyncScope.bind(this);
  function bound(this: unknown, ...args: unknown[]) {
    return runInScope(work, thisArg === undefined ? this : thisArg, ...args);
  }
  bound.asyncResource = this;
  return Object.defineProperty(bound, 'length', { value: work.length });
}
