import { AsyncLocalStorage } from 'node:async_hooks';
import { messageOf } from '@threadlog/log';

/** A tool threw outside its own promise, as from a timer or an emitter. It may still be running. */
export class StrayError extends Error {
  constructor(thrown: unknown) {
    super(`The tool threw outside its call (${messageOf(thrown)}). It may or may not have taken effect.`);
  }
}

interface Watched<T> {
  result: Promise<T>;
  /** The result, or a StrayError if code that the tool started throws before that. */
  outcome: Promise<T>;
  /** To be called once, when nothing waits for `outcome` any more. */
  stopWatching: () => void;
}

/** Finds the call whose code threw an error that nothing caught. */
export class StrayErrors {
  private readonly failCall = new AsyncLocalStorage<(error: StrayError) => void>();
  private watchedCalls = 0;

  runWatched<T>(execute: () => Promise<T>): Watched<T> {
    let fail: (error: StrayError) => void = () => {};
    const strayed = new Promise<never>((_resolve, reject) => (fail = reject));
    const result = this.failCall.run(fail, execute);
    this.watchedCalls++;
    return { result, outcome: Promise.race([result, strayed]), stopWatching: () => this.stopWatching() };
  }

  /** To be called in the context of the throw, as a listener to `uncaughtException` is. */
  report(thrown: unknown): void {
    this.failCall.getStore()?.(new StrayError(thrown));
  }

  /** Before Node 24, following calls slows every promise in the process, so it stops while no call runs. */
  private stopWatching(): void {
    this.watchedCalls--;
    if (this.watchedCalls === 0) this.failCall.disable();
  }
}
