import { AsyncLocalStorage } from 'node:async_hooks';
import { messageOf } from '@threadlog/service';

/** A tool threw outside its own promise, as from a timer or an emitter. It may still be running. */
export class StrayError extends Error {
  constructor(thrown: unknown) {
    super(`The tool threw outside its call (${messageOf(thrown)}). It may or may not have taken effect.`);
  }
}

const failCall = new AsyncLocalStorage<(error: StrayError) => void>();
let watchedCalls = 0;

interface Watched<T> {
  result: Promise<T>;
  /** The result, or a StrayError if code that the tool started throws before that. */
  outcome: Promise<T>;
  /** To be called once, when nothing waits for `outcome` any more. */
  stopWatching: () => void;
}

export function runWatched<T>(execute: () => Promise<T>): Watched<T> {
  let fail: (error: StrayError) => void = () => {};
  const strayed = new Promise<never>((_resolve, reject) => (fail = reject));
  const result = failCall.run(fail, execute);
  watchedCalls++;
  return { result, outcome: Promise.race([result, strayed]), stopWatching };
}

/** Before Node 24, following calls slows every promise in the process, so it stops while no call runs. */
function stopWatching(): void {
  if (--watchedCalls === 0) failCall.disable();
}

/** Without this, a call whose callback threw would wait for its timeout. */
export function failCallsOnStrayErrors(): void {
  process.on('uncaughtException', (thrown) => failCall.getStore()?.(new StrayError(thrown)));
}
