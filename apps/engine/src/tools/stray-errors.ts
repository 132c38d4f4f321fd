import { AsyncLocalStorage } from 'node:async_hooks';
import { messageOf } from '@threadlog/service';

/** A tool threw outside its own promise, as from a timer or an emitter. It may still be running. */
export class StrayError extends Error {
  constructor(thrown: unknown) {
    super(`The tool threw outside its call (${messageOf(thrown)}). It may or may not have taken effect.`);
  }
}

const failCall = new AsyncLocalStorage<(error: StrayError) => void>();

/** Runs a tool. `outcome` is its result, or a StrayError if code that it started throws before that. */
export function runWatched<T>(execute: () => Promise<T>): { result: Promise<T>; outcome: Promise<T> } {
  let fail: (error: StrayError) => void = () => {};
  const strayed = new Promise<never>((_resolve, reject) => (fail = reject));
  const result = failCall.run(fail, execute);
  return { result, outcome: Promise.race([result, strayed]) };
}

/** Without this, a call whose callback threw would wait for its timeout. */
export function failCallsOnStrayErrors(): void {
  process.on('uncaughtException', (thrown) => failCall.getStore()?.(new StrayError(thrown)));
}
