import { systemClock } from '@threadlog/log';
import type { Clock } from '@threadlog/log';

/** The system's clock, with a date that a test can put forward. Timers and durations stay real. */
export class MovableClock implements Clock {
  private aheadMs = 0;

  readonly now = () => systemClock.now() + this.aheadMs;
  readonly elapsed = () => systemClock.elapsed();
  readonly after: Clock['after'] = (ms, ring) => systemClock.after(ms, ring);

  advance(ms: number): void {
    this.aheadMs += ms;
  }
}
