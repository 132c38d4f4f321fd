/** An AbortController that makes its signal only when asked. Most tools never ask, and a signal is slow to make and to collect. */
export class Cancellation {
  isAborted = false;
  private reason?: unknown;
  private controller?: AbortController;
  private readonly listeners: ((reason: unknown) => void)[] = [];

  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    if (this.isAborted) this.controller.abort(this.reason);
    return this.controller.signal;
  }

  abort(reason?: unknown): void {
    if (this.isAborted) return;
    this.isAborted = true;
    this.reason = reason;
    for (const listener of this.listeners) listener(reason);
    this.controller?.abort(reason);
  }

  /** Calls `listener` once, at once if need be. It is kept for as long as this is, which is one step or call. */
  onAbort(listener: (reason: unknown) => void): void {
    if (this.isAborted) listener(this.reason);
    else this.listeners.push(listener);
  }
}

const SOURCE = Symbol('signal source');
type WithSource = { [SOURCE]: { signal: AbortSignal } };

/** One for all. V8 puts each new accessor in the old heap, where it keeps all that it closes over until a full collection. */
const SIGNAL: PropertyDescriptor & ThisType<WithSource> = {
  enumerable: true,
  configurable: true,
  get() {
    return this[SOURCE].signal;
  },
  set(signal: AbortSignal) {
    this[SOURCE] = { signal };
  },
};

/** Gives `fields` a `signal` that is made when it is first read, and can be copied or replaced like any other field. */
export function withSignalOf<Fields extends object>(cancellation: Cancellation, fields: Fields) {
  Object.defineProperty(fields, SOURCE, { value: cancellation, writable: true });
  return Object.defineProperty(fields, 'signal', SIGNAL) as Fields & { signal: AbortSignal };
}
