import { Semaphore } from 'async-mutex';
import { ErrorCode, NatsError } from 'nats';
import { Lines } from '@threadlog/log';
import { isLogOutage, unavailable } from './errors';

const MIB = 1024 * 1024;
/** The answer to one can be 700 KiB. */
const LOOKUPS_AT_ONCE = 24;
const LOADS_AT_ONCE = 4;
/** One person has fewer than LOADS_AT_ONCE, so that their large bodies leave room for another's. */
const SHARED_READS = { inAll: 12, perPerson: 3 };
const PULLED_BYTES = 16 * MIB;
const MAX_BATCH_BYTES = 8 * MIB;

/** Bounds what one connection asks NATS for at a time. A server drops a client that falls 64 MiB behind. */
export class Intake {
  /** How many readers are pulling from a consumer. */
  pullers = 0;
  /** By `personKey`, the long reads whose callers keep what they have read. */
  readonly gatherings = new Lines(SHARED_READS.perPerson);
  private readonly lookups = new Semaphore(LOOKUPS_AT_ONCE, unavailable('look a message up'));
  private readonly loads = new Semaphore(LOADS_AT_ONCE);
  private readonly sharedReads = new Semaphore(SHARED_READS.inAll, unavailable('read the log'));
  private readonly shares = new Lines(SHARED_READS.perPerson, unavailable('read the log'));

  /** Runs a request for one message. */
  async lookUp<T>(request: () => Promise<T>): Promise<T> {
    try {
      return await this.lookups.runExclusive(request);
    } catch (error) {
      // In an outage, those that wait would otherwise time out a few at a time, long after their callers' deadlines.
      if (error instanceof NatsError && error.code === (ErrorCode.Timeout as string)) this.lookups.cancel();
      throw error;
    }
  }

  /** Runs a read of many messages. It must not start another. */
  load<T>(read: () => Promise<T>): Promise<T> {
    return this.loads.runExclusive(read);
  }

  /** Runs a read for a person. Their further reads wait in a line of their own, and so in front of nobody else's. */
  inShareOf<T>(personKey: string, read: () => Promise<T>): Promise<T> {
    const failTogether = (error: unknown) => {
      // As with lookups, those that wait would otherwise time out a few at a time.
      if (isLogOutage(error)) for (const waiting of [this.shares, this.sharedReads]) waiting.cancel();
      throw error;
    };
    return this.shares.run(personKey, () => this.sharedReads.runExclusive(() => read().catch(failTogether)));
  }

  /** One puller's share. It always fits a message, or the reader would never get past a large one. */
  batchBytes(largestMessage: number): number {
    return Math.min(MAX_BATCH_BYTES, Math.max(2 * largestMessage, Math.floor(PULLED_BYTES / this.pullers)));
  }
}
