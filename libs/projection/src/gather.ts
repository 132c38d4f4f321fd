import type { LogEntry } from '@threadlog/event-log';
import { endsThread } from '@threadlog/events';

/** The longest that an event waits for others to be committed with. */
const LONGEST_WAIT_MS = 15;
/** Under load the projector rests this many times as long as it wrote, so that its batches grow. */
const REST_FACTOR = 2;
const FULL = { entries: 4000, bytes: 4 * 1024 * 1024 };

/** More of its turn is likely to follow, and to change the same rows. */
const isMidTurn = (entry: LogEntry) =>
  'event' in entry && entry.event.turnid !== undefined && !endsThread(entry.event);

/** Undefined if `work` has not ended by then. What has arrived already counts, however late it is. */
function by<T>(time: number, work: Promise<T>): Promise<T | undefined> {
  const left = time - performance.now();
  return new Promise((resolve, reject) => {
    const timer = left >= 1 ? setTimeout(() => resolve(undefined), left) : undefined;
    if (!timer) setImmediate(resolve, undefined);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/**
 * Joins batches that come close together, since a commit costs more than the few rows in it. The end of a turn
 * does not wait unless the projector is busy. The next batch is decoded while the last is being written.
 */
export async function* gathered(batches: AsyncGenerator<LogEntry[]>): AsyncGenerator<LogEntry[]> {
  const readAhead = () => {
    const reading = batches.next();
    // It is awaited later, and throws there.
    reading.catch(() => {});
    return reading;
  };
  let next = readAhead();
  let restedAt = 0;
  try {
    for (let read = await next; !read.done; read = await next) {
      const entries: LogEntry[] = [];
      let bytes = 0;
      let dueAt = performance.now() + LONGEST_WAIT_MS;
      for (let more: typeof read | undefined = read; more;) {
        next = readAhead();
        entries.push(...more.value);
        for (const entry of more.value) bytes += 'bytes' in entry ? entry.bytes : 0;
        if (!more.value.every(isMidTurn)) dueAt = Math.min(dueAt, restedAt);
        if (entries.length === 0 || entries.length >= FULL.entries || bytes >= FULL.bytes) break;
        const following = await by(dueAt, next);
        more = following?.done ? undefined : following;
      }
      const began = performance.now();
      yield entries;
      restedAt = performance.now() + Math.min(REST_FACTOR * (performance.now() - began), LONGEST_WAIT_MS);
    }
  } finally {
    // This waits for the read that is under way, which the caller need not.
    batches.return(undefined).catch(() => {});
  }
}
