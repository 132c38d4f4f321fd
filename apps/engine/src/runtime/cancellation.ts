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
