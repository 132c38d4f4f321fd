import type { StoredEvent } from '@threadlog/log';
import type { Delta, ProgressReport } from '@threadlog/events';
import type { OpenStreams } from './open-streams';
import { callOfReport } from './progress-order';

/** The gateway's own answer to a command from v1's page. It is not stored. */
export interface Notice {
  /** The `personKey` of whoever sent the command. */
  user_id: string;
  conversation_id: string;
  text: string;
}

export interface Reported {
  report: ProgressReport;
  bytes: number;
}

export type Arrival = StoredEvent | Delta | Reported | Notice;

/** As much as one batch from the log, so that a burst alone does not drop a client that keeps up. */
const BUFFER_BYTES = 8 * 1024 * 1024;
/** A stream that keeps up has less than this waiting, and so costs its person's backlog no work. */
const UNCOUNTED_BYTES = 64 * 1024;
const DELTA_OVERHEAD_BYTES = 400;

export const reported = (report: ProgressReport): Reported => ({
  report,
  bytes: JSON.stringify(report).length,
});

const sizeOf = (arrival: Arrival) =>
  'text' in arrival ? arrival.text.length + DELTA_OVERHEAD_BYTES : arrival.bytes;

/** What has arrived for one stream and is not yet written. If that grows too large, the stream is dropped. */
export class Inbox {
  private readonly waiting = new Set<Arrival>();
  /** By call, its one report among those. */
  private readonly reports = new Map<string, Reported>();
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
    if ('report' in arrival && !this.replaceReport(arrival)) return;
    this.bytes += sizeOf(arrival);
    this.waiting.add(arrival);
    if (this.bytes > UNCOUNTED_BYTES) this.streams.hold(this.stream, arrival, sizeOf(arrival));
    this.wake();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Arrival> {
    while (!this.stream.signal.aborted) {
      if (this.waiting.size === 0) await new Promise<void>((resolve) => (this.wake = resolve));
      for (const arrival of this.waiting) {
        if (this.stream.signal.aborted) return;
        if ('report' in arrival) this.reports.delete(callOfReport(arrival.report));
        yield arrival;
        this.remove(arrival);
      }
    }
  }

  /** A slow reader needs only a call's latest report. False if the one that waits is later than this. */
  private replaceReport(arrival: Reported): boolean {
    const call = callOfReport(arrival.report);
    const unread = this.reports.get(call);
    if (unread && unread.report.after_version > arrival.report.after_version) return false;
    if (unread) this.remove(unread);
    this.reports.set(call, arrival);
    return true;
  }

  private remove(arrival: Arrival): void {
    this.waiting.delete(arrival);
    this.bytes -= sizeOf(arrival);
    this.streams.release(this.stream, arrival);
  }
}
