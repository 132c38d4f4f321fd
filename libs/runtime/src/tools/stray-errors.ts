import { AsyncLocalStorage } from 'node:async_hooks';
import { messageOf } from '@threadlog/log';

/** A tool threw outside its own promise, as from a timer or an emitter. It may still be running. */
export class StrayError extends Error {
  constructor(thrown: unknown) {
    super(`The tool threw outside its call (${messageOf(thrown)}). It may or may not have taken effect.`);
  }
}

/**
 * Finds the call whose code threw an error that nothing caught.
 * All engines share it: on Node 20, each instance slows every promise for the rest of the process.
 */
const failCall = new AsyncLocalStorage<(error: StrayError) => void>();

/** `outcome` is the result, or a StrayError if code that the tool started throws before that. */
export function runWatched<T>(execute: () => Promise<T>): { result: Promise<T>; outcome: Promise<T> } {
  let fail: (error: StrayError) => void = () => {};
  const strayed = new Promise<never>((_resolve, reject) => (fail = reject));
  const result = failCall.run(fail, execute);
  return { result, outcome: Promise.race([result, strayed]) };
}

/** To be called in the context of the throw, as a listener to `uncaughtException` is. */
export function failCallThatThrew(thrown: unknown): void {
  failCall.getStore()?.(new StrayError(thrown));
}
