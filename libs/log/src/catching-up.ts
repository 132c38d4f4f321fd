import { sleep } from './clock';
import type { Clock } from './clock';

/** A new leader may lack the newest events for this long. */
const CATCHING_UP_MS = 3000;
const ASK_EVERY_MS = 100;

/**
 * Reads again while the answer may be that of a leader that is catching up, and gives the last answer.
 * It counts reads and not time, since a process that froze after one stale answer would take that one for lasting.
 */
export async function readSettled<T>(
  clock: Clock,
  read: () => Promise<T>,
  mayBeStale: (answer: T) => boolean,
): Promise<T> {
  let answer = await read();
  for (let left = CATCHING_UP_MS / ASK_EVERY_MS; left > 0 && mayBeStale(answer); left--)
    answer = await sleep(clock, ASK_EVERY_MS).then(read);
  return answer;
}
