export type Ending<T> = { value: T } | { error: unknown } | { cutShort: 'timeout' | 'aborted' };

/** Waits for `work`, but not past the timeout or an abort, even when it ignores its signal. A timeout aborts it. */
export function withDeadline<T>(
  work: Promise<T>,
  controller: AbortController,
  timeoutMs: number,
): Promise<Ending<T>> {
  return new Promise((resolve) => {
    const end = (ending: Ending<T>) => {
      clearTimeout(timer);
      controller.signal.removeEventListener('abort', onAbort);
      resolve(ending);
    };
    const onAbort = () => end({ cutShort: 'aborted' });
    const timer = setTimeout(() => {
      end({ cutShort: 'timeout' });
      controller.abort(new DOMException(`No result within ${timeoutMs} ms.`, 'TimeoutError'));
    }, timeoutMs);
    controller.signal.addEventListener('abort', onAbort);
    work.then(
      (value) => end({ value }),
      (error: unknown) => end({ error }),
    );
    if (controller.signal.aborted) onAbort();
  });
}

/** As `withDeadline`, but a timeout aborts only this work, and not whatever else `outer` stands for. */
export function withOwnDeadline<T>(
  start: (signal: AbortSignal) => Promise<T>,
  outer: AbortSignal,
  timeoutMs: number,
) {
  const controller = new AbortController();
  const abort = () => controller.abort(outer.reason);
  outer.addEventListener('abort', abort);
  if (outer.aborted) abort();
  return withDeadline(start(controller.signal), controller, timeoutMs).finally(() =>
    outer.removeEventListener('abort', abort),
  );
}
