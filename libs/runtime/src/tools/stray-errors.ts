import { AsyncLocalStorage } from 'node:async_hooks';
import { messageOf } from '@threadlog/log';

/** A tool threw outside its own promise, as from a timer or an emitter. It may still be running. */
export class StrayError extends Error {
  constructor(thrown: unknown) {
    super(`The tool threw outside its call (${messageOf(thrown)}). It may or may not have taken effect.`);
  }
}

/** Finds the call whose code threw an error that nothing caught. */
export class StrayErrors {
  private readonly failCall = new AsyncLocalStorage<(error: StrayError) => void>();

  /** `outcome` is the result, or a StrayError if code that the tool started throws before that. */
  runWatched<T>(execute: () => Promise<T>): { result: Promise<T>; outcome: Promise<T> } {
    let fail: (error: StrayError) => void = () => {};
    const strayed = new Promise<never>((_resolve, reject) => (fail = reject));
    const result = this.failCall.run(fail, execute);
    return { result, outcome: Promise.race([result, strayed]) };
  }

  /** To be called in the context of the throw, as a listener to `uncaughtException` is. */
  report(thrown: unknown): void {
    this.failCall.getStore()?.(new StrayError(thrown));
  }
}
