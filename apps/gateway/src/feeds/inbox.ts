import type { StoredEvent } from '@threadlog/log';
import type { Delta } from '@threadlog/events';
import type { OpenStreams } from './open-streams';

/** The gateway's own answer to a command from v1's page. It is not stored. */
export interface Notice {
  /** The `personKey` of whoever sent the command. */
  user_id: string;
  conversation_id: string;
  text: string;
}

export type Arrival = StoredEvent | Delta | Notice;

/** As much as one batch from the log, so that a burst alone does not drop a client that keeps up. */
const BUFFER_BYTES = 8 * 1024 * 1024;
/** A stream that keeps up has less than this waiting, and so costs its person's backlog no work. */
const UNCOUNTED_BYTES = 64 * 1024;
const DELTA_OVERHEAD_BYTES = 400;

const sizeOf = (arrival: Arrival) =>
  'event' in arrival ? arrival.bytes : arrival.text.length + DELTA_OVERHEAD_BYTES;

/** What has arrived for one stream and is not yet written. If that grows too large, the stream is dropped. */
export class Inbox {
  private waiting: Arrival[] = [];
  private bytes = 0;
  private wake = () => {};

  constructor(
    readonly stream: AbortController,
    private readonly streams: OpenStreams,
  ) {
    stream.signal.addEventListener('abort', () => this.wake(), { once: true });
  }

  push(arrival: Arrival): void {
    if (this.bytes > BUFFER_BYTES) return this.stream.abort();
    this.bytes += sizeOf(arrival);
    this.waiting.push(arrival);
    if (this.bytes > UNCOUNTED_BYTES) this.streams.hold(this.stream, arrival, sizeOf(arrival));
    this.wake();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Arrival> {
    while (!this.stream.signal.aborted) {
      if (this.waiting.length === 0) await new Promise<void>((resolve) => (this.wake = resolve));
      for (const arrival of this.waiting.splice(0)) {
        if (this.stream.signal.aborted) return;
        yield arrival;
        this.bytes -= sizeOf(arrival);
        this.streams.release(this.stream, arrival);
      }
    }
  }
}
