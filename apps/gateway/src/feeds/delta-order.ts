import type { Delta, ThreadlogEvent } from '@threadlog/events';
import { endsOpenTurn } from '@threadlog/turn';
import type { TextKind } from '@threadlog/turn';

/** Past this, text waits for its step's event, which has all of it. */
const MAX_HELD = 4096;
/** More deltas arrive while an answer is on its way, and each would ask for it again. */
const BETWEEN_ASKS_MS = 500;

/** The attempt at a step that counts, and the offset at which its next piece of each kind is due. */
type Progress = { attempt: number } & Record<TextKind, number>;

const atStart = (attempt: number): Progress => ({ attempt, text: 0, reasoning: 0 });

/**
 * Deltas and events travel apart. For one conversation, this holds a delta back until the events before it
 * have passed, and drops one whose step is over or has been tried again. Given `askForText`, it also drops one
 * that follows a gap, since the answer has all the text up to there.
 */
export class DeltaOrder {
  private version = 0;
  private lastTurnEnd = 0;
  private readonly steps = new Map<string, Progress>();
  private held: Delta[] = [];
  private askedAt = -Infinity;

  constructor(private readonly askForText?: () => void) {}

  /** Notes an event, and gives the deltas that may follow it. */
  afterEvent(event: ThreadlogEvent): Delta[] {
    this.version = event.version;
    if (event.type === 'StepCompleted') this.steps.set(event.data.step_id, atStart(Infinity));
    if (endsOpenTurn(event)) {
      this.lastTurnEnd = event.version;
      this.steps.clear();
    }
    return this.held.splice(0).flatMap((delta) => this.admit(delta) ?? []);
  }

  /** As much of a delta as may pass now. */
  admit(arrival: Delta): Delta | undefined {
    if (arrival.after_version > this.version) {
      if (this.held.length < MAX_HELD) this.held.push(arrival);
      return undefined;
    }
    const before = this.steps.get(arrival.step_id);
    if (arrival.after_version < this.lastTurnEnd || arrival.attempt < (before?.attempt ?? 0))
      return undefined;
    const progress = before?.attempt === arrival.attempt ? before : atStart(arrival.attempt);
    this.steps.set(arrival.step_id, progress);

    const { can_catch_up, is_catch_up, ...delta } = arrival;
    const due = progress[delta.kind];
    if (delta.offset > due && can_catch_up && this.askForText) {
      this.askUnlessJustAsked();
      return undefined;
    }
    // A model that is asked very often runs out of attempt numbers, and starts over under its last.
    const startsOver = delta.offset === 0 && !is_catch_up;
    const repeated = can_catch_up && !startsOver ? Math.max(0, due - delta.offset) : 0;
    if (repeated > 0 && repeated >= delta.text.length) return undefined;
    progress[delta.kind] = delta.offset + delta.text.length;
    return { ...delta, offset: delta.offset + repeated, text: delta.text.slice(repeated) };
  }

  askUnlessJustAsked(): void {
    if (performance.now() - this.askedAt < BETWEEN_ASKS_MS) return;
    this.askedAt = performance.now();
    this.askForText?.();
  }
}
