import type { Delta, ThreadlogEvent } from '@threadlog/events';
import { endsOpenTurn } from '@threadlog/turn';

/** Past this, text waits for its step's event, which has all of it. */
const MAX_HELD = 4096;

/**
 * Deltas and events travel apart. For one conversation, this holds a delta back until the events before it
 * have passed, and drops one whose step is over or has been tried again.
 */
export class DeltaOrder {
  private version = 0;
  private lastTurnEnd = 0;
  /** By step, the least attempt that still counts. */
  private readonly attempts = new Map<string, number>();
  private held: Delta[] = [];

  /** Notes an event, and gives the deltas that may follow it. */
  afterEvent(event: ThreadlogEvent): Delta[] {
    this.version = event.version;
    if (event.type === 'StepCompleted') this.attempts.set(event.data.step_id, Infinity);
    if (endsOpenTurn(event)) {
      this.lastTurnEnd = event.version;
      this.attempts.clear();
    }
    return this.held.splice(0).filter((delta) => this.admits(delta));
  }

  /** Whether a delta may pass now. */
  admits(delta: Delta): boolean {
    if (delta.after_version > this.version) {
      if (this.held.length < MAX_HELD) this.held.push(delta);
      return false;
    }
    if (delta.after_version < this.lastTurnEnd || delta.attempt < (this.attempts.get(delta.step_id) ?? 0))
      return false;
    this.attempts.set(delta.step_id, delta.attempt);
    return true;
  }
}
