import { sumBy } from 'es-toolkit/math';
import { bytesOf } from '@threadlog/log';
import { PART_BYTES } from '@threadlog/log-nats';
import type { LogEntry } from '@threadlog/log';
import { endsThread } from '@threadlog/events';

/** An event in mid-turn waits for others to be committed with, for as long as they keep coming. */
const WAIT_MS = { forTheNext: 10, inAll: 40 };
const FULL = { entries: 4000, bytes: PART_BYTES };

type Batches = AsyncGenerator<LogEntry[]>;

export interface Gathered {
  entries: LogEntry[];
  /** Begins to read and decode the next batch, which otherwise waits until it is asked for. */
  readAhead: () => void;
}

/** More of its turn is likely to follow, and to change the same rows. */
const isMidTurn = (entry: LogEntry) =>
  'event' in entry && entry.event.turnid !== undefined && !endsThread(entry.event);

/**
 * Joins batches that come close together, since a commit costs more than the few rows in it.
 * The end of a turn does not wait.
 */
export async function* gathered(batches: Batches): AsyncGenerator<Gathered> {
  const reader = new ReadAhead(batches);
  const readAhead = () => void reader.begin();
  try {
    for (let first = await reader.take(); first; first = await reader.take()) {
      yield { entries: first.length > 0 ? await gather(first, reader) : first, readAhead };
    }
  } finally {
    // This waits for any read that is under way, which the caller need not.
    batches.return(undefined).catch(() => {});
  }
}

async function gather(first: LogEntry[], reader: ReadAhead): Promise<LogEntry[]> {
  const entries: LogEntry[] = [];
  let bytes = 0;
  let dueAt = performance.now() + WAIT_MS.inAll;
  const next = () => reader.takeWithin(Math.min(dueAt - performance.now(), WAIT_MS.forTheNext));
  for (let batch: LogEntry[] | undefined = first; batch; batch = await next()) {
    entries.push(...batch);
    bytes += sumBy(batch, bytesOf);
    if (entries.length >= FULL.entries || bytes >= FULL.bytes) break;
    if (!batch.every(isMidTurn)) dueAt = 0;
  }
  return entries;
}

/** Holds at most one read that has begun and whose batch has not been taken. */
class ReadAhead {
  private next?: Promise<IteratorResult<LogEntry[]>>;

  constructor(private readonly batches: Batches) {}

  begin(): Promise<IteratorResult<LogEntry[]>> {
    this.next ??= this.read();
    return this.next;
  }

  /** Undefined after the last. */
  async take(): Promise<LogEntry[] | undefined> {
    const read = await this.begin();
    this.next = undefined;
    return read.done ? undefined : read.value;
  }

  /** Undefined if none has come by then. One that has arrived already counts, however late it is. */
  async takeWithin(ms: number): Promise<LogEntry[] | undefined> {
    let timer: NodeJS.Timeout | undefined;
    const hasCome = await new Promise<boolean>((resolve, reject) => {
      if (ms >= 1) timer = setTimeout(resolve, ms, false);
      else setImmediate(resolve, false);
      this.begin().then(() => resolve(true), reject);
    }).finally(() => clearTimeout(timer));
    return hasCome ? this.take() : undefined;
  }

  private read() {
    const reading = this.batches.next();
    // Its failure is thrown when it is taken.
    reading.catch(() => {});
    return reading;
  }
}
