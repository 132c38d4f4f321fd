import { Semaphore } from 'async-mutex';
import type { Clock, WakeUp } from '@threadlog/log';

/** Each has its conversation in memory. */
const AT_ONCE = 128;
/** About as many as an engine gets through before the log sends them again. */
const LONGEST_LINE = 1000;
/** Any more come back at a rate that leaves time for new messages. NATS goes through all that are pending for each batch. */
const OVERFLOW = { batch: 250, everyMs: 1000 };

/** Bounds the wake-ups that an engine has in hand, however many come due together. */
export class WakeUpRoom {
  private readonly places = new Semaphore(AT_ONCE);
  /** Those that have a place, and those in line for one. */
  private inHand = 0;
  /** The last batch of those that were sent back. */
  private overflow = { returnsAt: -Infinity, size: 0 };

  constructor(private readonly clock: Clock) {}

  /** Runs `work` once there is room, or sends the wake-up back to the log. */
  async lookInto(wakeUp: WakeUp, work: () => Promise<void>): Promise<void> {
    if (this.inHand >= AT_ONCE + LONGEST_LINE) return this.sendBack(wakeUp);
    this.inHand++;
    try {
      await this.places.runExclusive(work);
    } finally {
      this.inHand--;
    }
  }

  private sendBack(wakeUp: WakeUp): void {
    const now = this.clock.elapsed();
    const { returnsAt, size } = this.overflow;
    const hasRoom = returnsAt > now && size < OVERFLOW.batch;
    this.overflow = hasRoom
      ? { returnsAt, size: size + 1 }
      : { returnsAt: Math.max(returnsAt, now) + OVERFLOW.everyMs, size: 1 };
    wakeUp.comeBackIn(this.overflow.returnsAt - now);
  }
}
