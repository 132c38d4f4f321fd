import { setTimeout as sleep } from 'node:timers/promises';

export const PATIENCE_MS = 45_000;

/** Polls until `check` gives something truthy, and returns it. A throw counts as "not yet". */
export async function until(check, timeoutMs = PATIENCE_MS) {
  const deadline = Date.now() + timeoutMs;
  const timedOut = new Error(`Timed out waiting for ${check}`);
  for (let pauseMs = 10; ; pauseMs = Math.min(pauseMs * 1.3, 150)) {
    try {
      const value = await check();
      if (value) return value;
    } catch (error) {
      timedOut.message = `Timed out waiting for ${check}\nLast error: ${error.message}`;
    }
    if (Date.now() > deadline) throw timedOut;
    await sleep(pauseMs);
  }
}

/** A promise that the test resolves. */
export function latch() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return Object.assign(opened, { open });
}

export const never = () => new Promise(() => {});

/** Runs `work` over and over in several loops. The function that it returns stops them, or throws their failure. */
export function keepDoing(work, loops = 1) {
  let isStopped = false;
  const ended = Promise.all(
    Array.from({ length: loops }, async () => {
      while (!isStopped) await work();
    }),
  );
  ended.catch(() => {});
  return () => {
    isStopped = true;
    return ended;
  };
}
