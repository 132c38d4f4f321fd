/** All the time that an engine knows of. The simulation gives it a virtual one. */
export interface Clock {
  /** Milliseconds since 1970. It may jump. */
  now(): number;
  /** Milliseconds since any fixed moment. It never goes back, so durations are measured with it. */
  elapsed(): number;
  /** Calls `ring` once, after `ms`. Returns the function that cancels that. */
  after(ms: number, ring: () => void): () => void;
}

/** A timer that is set for longer than this fires at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  elapsed: () => performance.now(),
  after(ms, ring) {
    // A time that has passed is due at once. Node 24 would print a warning among the service's JSON lines.
    const timer = setTimeout(ring, Math.max(0, ms));
    return () => clearTimeout(timer);
  },
};

/** Rejects with the signal's reason if that aborts first. */
export function sleep(clock: Clock, ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const cancel = clock.after(ms, () => {
      signal?.removeEventListener('abort', giveUp);
      resolve();
    });
    function giveUp() {
      cancel();
      reject(signal?.reason as Error);
    }
    signal?.addEventListener('abort', giveUp, { once: true });
  });
}

/** Gives what `work` gives, or undefined if that takes longer than `ms`. */
export function within<T>(clock: Clock, ms: number, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const cancel = clock.after(ms, () => resolve(undefined));
    work.then(resolve, reject).finally(cancel);
  });
}
