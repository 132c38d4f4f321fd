import type { Clock } from '@threadlog/log';

export type Settled<T> = { value: T } | { error: unknown } | { cutShort: 'timeout' | 'aborted' };

interface Deadline {
  clock: Clock;
  timeoutMs: number;
  controller: AbortController;
  /** Is asked when the time is over, and may grant more. */
  extraMs?: () => number;
}

/** Waits for `work`, but not past the timeout or an abort, even when it ignores its signal. A timeout aborts it. */
export function withDeadline<T>(
  work: Promise<T>,
  { clock, timeoutMs, controller, extraMs }: Deadline,
): Promise<Settled<T>> {
  return new Promise((resolve) => {
    const end = (settled: Settled<T>) => {
      cancelTimeout();
      resolve(settled);
    };
    const timeOut = () => {
      const granted = extraMs?.() ?? 0;
      if (granted > 0) {
        cancelTimeout = clock.after(granted, timeOut);
        return;
      }
      end({ cutShort: 'timeout' });
      controller.abort(new DOMException(`No result within ${timeoutMs} ms.`, 'TimeoutError'));
    };
    let cancelTimeout = clock.after(timeoutMs, timeOut);
    onAbort(controller.signal, () => end({ cutShort: 'aborted' }));
    work.then(
      (value) => end({ value }),
      (error: unknown) => end({ error }),
    );
  });
}

/** It is aborted with `outer`, but aborting it leaves `outer` alone. */
export function controllerWithin(outer: AbortSignal): AbortController {
  const controller = new AbortController();
  onAbort(outer, () => controller.abort(outer.reason));
  return controller;
}

/** The listener is kept for as long as the signal is, which is one step or call. */
function onAbort(signal: AbortSignal, listener: () => void): void {
  if (signal.aborted) listener();
  else signal.addEventListener('abort', listener, { once: true });
}
