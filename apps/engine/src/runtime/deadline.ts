import { Cancellation } from './cancellation';

export type Ending<T> = { value: T } | { error: unknown } | { cutShort: 'timeout' | 'aborted' };

/** Waits for `work`, but not past the timeout or an abort, even when it ignores its signal. A timeout aborts it. */
export function withDeadline<T>(
  work: Promise<T>,
  cancellation: Cancellation,
  timeoutMs: number,
): Promise<Ending<T>> {
  return new Promise((resolve) => {
    const end = (ending: Ending<T>) => {
      clearTimeout(timer);
      resolve(ending);
    };
    const timer = setTimeout(() => {
      end({ cutShort: 'timeout' });
      cancellation.abort(new DOMException(`No result within ${timeoutMs} ms.`, 'TimeoutError'));
    }, timeoutMs);
    cancellation.onAbort(() => end({ cutShort: 'aborted' }));
    work.then(
      (value) => end({ value }),
      (error: unknown) => end({ error }),
    );
  });
}

/** As `withDeadline`, but a timeout aborts only this work, and not whatever else `outer` stands for. */
export function withOwnDeadline<T>(
  start: (signal: AbortSignal) => Promise<T>,
  outer: Cancellation,
  timeoutMs: number,
) {
  const own = new Cancellation();
  outer.onAbort((reason) => own.abort(reason));
  return withDeadline(start(own.signal), own, timeoutMs);
}
